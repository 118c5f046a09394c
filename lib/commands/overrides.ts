import type { Clock, ForcedState, Timer } from '../engine/index.js';
import type { Layer } from '../options/command-schema.js';
import { flatten, merge, without, type FlatOptions } from '../options/flat-options.js';

/** A stored change may end further ahead than a timer reaches. */
const LONGEST_SLEEP = 86_400_000;

/** What an operator can do to a command. */
export type Action =
  | { readonly kind: 'force'; readonly state?: ForcedState }
  | {
      readonly kind: 'configure';
      readonly options: Layer;
      /** It only restores a value on replicas of release 0.1, which cannot read an `undo`. */
      readonly standIn?: boolean;
    }
  | { readonly kind: 'undo'; readonly paths: string[] }
  | { readonly kind: 'clear' }
  | { readonly kind: 'reset' };

export type Change = Action & {
  /** A change outranks those with a lower number. */
  readonly at: number;
  /** When it ends. Without it, it lasts. */
  readonly until?: number;
};

export interface Patch {
  readonly at: number;
  readonly until: number | undefined;
  readonly options: FlatOptions;
}

/**
 * Leaves out the changes that can never matter again. A `clear` and the last `force` stay even when
 * they hold nothing, since they outrank older changes that may still arrive from another replica.
 * An `undo` displaces only older undos: release 0.1 cannot read one, and must agree on the rest.
 * @param changes One command's, oldest first.
 */
export function standing<C extends Change>(changes: readonly C[], now: number): C[] {
  const covered = { configure: new Map<string, number>(), undo: new Map<string, number>() };
  const seen = new Set<Change['kind']>();
  const matters = (change: Change): boolean => {
    const until = change.until ?? Infinity;
    const isCleared = seen.has('clear');
    const isNewestOfKind = !seen.has(change.kind);
    seen.add(change.kind);
    if (change.kind === 'reset') return isNewestOfKind && until > now;
    if (isCleared) return false;
    if (change.kind === 'force' || change.kind === 'clear') return isNewestOfKind;
    const coveredUntil = covered[change.kind];
    const paths = change.kind === 'undo' ? change.paths : Object.keys(flatten(change.options));
    const showing = paths.filter((path) => until > (coveredUntil.get(path) ?? now));
    for (const path of showing) coveredUntil.set(path, until);
    return showing.length > 0;
  };
  return changes.toReversed().filter(matters).toReversed();
}

/** The options that each change still sets, after those that came later to undo some. */
function patchesIn(changes: readonly Change[]): Patch[] {
  let patches: Patch[] = [];
  for (const change of changes) {
    if (change.kind === 'undo') {
      patches = patches.map((patch) => ({
        ...patch,
        options: without(patch.options, change.paths),
      }));
    } else if (change.kind === 'configure' && !change.standIn) {
      patches.push({ at: change.at, until: change.until, options: flatten(change.options) });
    }
  }
  return patches;
}

export function optionsOf(patches: readonly Patch[]): FlatOptions {
  return merge(patches.map((patch) => patch.options));
}

/** What `force` and `configure` have changed on one command, each change with its own lifetime. */
export class Overrides {
  forced: ForcedState | undefined = undefined;
  /** When the force ends, if it does. */
  forcedUntil: number | undefined = undefined;
  /** Oldest first. */
  patches: readonly Patch[] = [];
  private changes: readonly Change[] = [];
  private nextExpiry: Timer | undefined = undefined;

  constructor(
    private readonly clock: Clock,
    private readonly keepUsable: (patches: Patch[]) => Patch[],
    private readonly onChange: () => void,
  ) {}

  get options(): FlatOptions {
    return optionsOf(this.patches);
  }

  /** When the value that an option has been given ends. Infinity if it lasts. */
  endOf(path: string): number {
    return this.patches.findLast(({ options }) => path in options)?.until ?? Infinity;
  }

  add(action: Action, at: number, lasts: number | undefined): void {
    const until = lasts === undefined ? undefined : this.clock.now() + lasts;
    this.replace([...this.changes, { ...action, at, until }]);
  }

  /** @param changes Oldest first, with `until` on this process's clock. */
  replace(changes: readonly Change[]): void {
    const now = this.clock.now();
    this.changes = standing(changes, now).filter(({ until = Infinity }) => until > now);
    const force = this.changes.find((change) => change.kind === 'force');
    this.forced = force?.state;
    this.forcedUntil = force?.state && force.until;
    this.patches = this.keepUsable(patchesIn(this.changes));

    this.stopTimers();
    const next = Math.min(...this.changes.map(({ until = Infinity }) => until));
    if (next < Infinity) {
      const delay = Math.min(next - now, LONGEST_SLEEP);
      this.nextExpiry = this.clock.setBackgroundTimer(() => this.replace(this.changes), delay);
    }
    this.onChange();
  }

  stopTimers(): void {
    this.nextExpiry?.cancel();
  }
}
