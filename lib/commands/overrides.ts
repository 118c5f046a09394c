import type { Clock, ForcedState, Timer } from '../engine/index.js';
import type { Layer } from '../options/command-schema.js';
import { flatten, merge, type FlatOptions } from '../options/flat-options.js';

/** A stored change may end further ahead than a timer reaches. */
const LONGEST_SLEEP = 86_400_000;

/** What an operator can do to a command. */
export type Action =
  | { readonly kind: 'force'; readonly state?: ForcedState }
  | { readonly kind: 'configure'; readonly options: Layer }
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
  readonly options: FlatOptions;
}

/**
 * Leaves out the changes that can never matter again. A `clear` and the last `force` stay even when
 * they hold nothing, since they outrank older changes that may still arrive from another replica.
 * @param changes One command's, oldest first.
 */
export function standing<C extends Change>(changes: readonly C[], now: number): C[] {
  const coveredUntil = new Map<string, number>();
  const seen = new Set<Change['kind']>();
  const matters = (change: Change): boolean => {
    const until = change.until ?? Infinity;
    const isCleared = seen.has('clear');
    const isNewestOfKind = !seen.has(change.kind);
    seen.add(change.kind);
    if (change.kind === 'reset') return isNewestOfKind && until > now;
    if (isCleared) return false;
    if (change.kind !== 'configure') return isNewestOfKind;
    const showing = Object.keys(flatten(change.options)).filter(
      (path) => until > (coveredUntil.get(path) ?? now),
    );
    for (const path of showing) coveredUntil.set(path, until);
    return showing.length > 0;
  };
  return changes.toReversed().filter(matters).toReversed();
}

export function optionsOf(patches: readonly Patch[]): FlatOptions {
  return merge(patches.map((patch) => patch.options));
}

/** What `force` and `configure` have changed on one command, each change with its own lifetime. */
export class Overrides {
  forced: ForcedState | undefined = undefined;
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

  add(action: Action, at: number, lasts: number | undefined): void {
    const until = lasts === undefined ? undefined : this.clock.now() + lasts;
    this.replace([...this.changes, { ...action, at, until }]);
  }

  /** @param changes Oldest first, with `until` on this process's clock. */
  replace(changes: readonly Change[]): void {
    const now = this.clock.now();
    this.changes = standing(changes, now).filter(({ until = Infinity }) => until > now);
    this.forced = this.changes.find((change) => change.kind === 'force')?.state;
    this.patches = this.keepUsable(
      this.changes
        .filter((change) => change.kind === 'configure')
        .map(({ at, options }) => ({ at, options: flatten(options) })),
    );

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
