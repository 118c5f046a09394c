import type { Clock, Timer } from '../engine/clock.js';
import type { ForcedState } from '../engine/settings.js';
import { merge, type FlatOptions } from '../options/flat-options.js';

interface Patch {
  readonly flat: FlatOptions;
  readonly expiry: Timer | undefined;
}

/** What `force` and `configure` have changed on one command, each change with its own lifetime. */
export class Overrides {
  forced: ForcedState | undefined = undefined;
  private forceExpiry: Timer | undefined = undefined;
  private patches: Patch[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  get options(): FlatOptions {
    return merge(this.patches.map((patch) => patch.flat));
  }

  force(state: ForcedState | undefined, lasts: number | undefined): void {
    this.forceExpiry?.cancel();
    this.forced = state;
    this.forceExpiry = this.after(lasts, () => this.force(undefined, undefined));
    this.onChange();
  }

  configure(flat: FlatOptions, lasts: number | undefined): void {
    const last = this.patches.at(-1);
    const foldsIntoLast = lasts === undefined && last !== undefined && last.expiry === undefined;
    const patch: Patch = {
      flat: foldsIntoLast ? { ...this.patches.pop()!.flat, ...flat } : flat,
      expiry: this.after(lasts, () => {
        this.patches = this.patches.filter((other) => other !== patch);
        this.onChange();
      }),
    };
    this.patches.push(patch);
    this.onChange();
  }

  clear(): void {
    this.stopTimers();
    this.patches = [];
    this.force(undefined, undefined);
  }

  stopTimers(): void {
    this.forceExpiry?.cancel();
    for (const patch of this.patches) patch.expiry?.cancel();
  }

  private after(lasts: number | undefined, expire: () => void): Timer | undefined {
    return lasts === undefined ? undefined : this.clock.setBackgroundTimer(expire, lasts);
  }
}
