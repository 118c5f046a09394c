import type { CircuitState, EffectiveOptions, ForcedState } from '../engine/index.js';
import type { PolicyOptions } from '../options/command-options.js';
import type { Duration } from '../options/schema-parts.js';
import type { CommandStats } from './command-stats.js';

export interface OverrideOptions {
  /** Undoes the change after this long. Default: it lasts until it is undone. */
  for?: Duration;
}

/** The change is already in force in this process; this tells how far it has gone beyond. */
export interface Receipt {
  /**
   * `local` without a `fleet`; otherwise `stored` for every replica, or `failed`. After `failed` this
   * replica keeps the change, and stores it when it can unless a newer one has replaced it. It
   * never rejects.
   */
  readonly delivery: Promise<'local' | 'stored' | 'failed'>;
}

/** Reads and steers one command while the app runs. */
export interface CommandHandle {
  readonly key: string;
  /** Reflects a force. */
  readonly state: CircuitState;
  readonly forced: ForcedState | undefined;
  readonly options: EffectiveOptions;
  /** Holds the circuit open or closed; `undefined` releases it. */
  force(state: ForcedState | undefined, options?: OverrideOptions): Receipt;
  /** Closes the circuit and clears its window. */
  reset(): Receipt;
  /**
   * State is kept, and running calls keep their options. Throws if the options are wrong or, with a
   * `fleet`, hold a function.
   */
  configure(changes: PolicyOptions, options?: OverrideOptions): Receipt;
  /** Undoes what `configure` did to one option, such as `'retry.attempts'`. Throws if it did nothing. */
  undo(option: string): Receipt;
  /** Undoes `force` and `configure`. */
  clearOverrides(): Receipt;
  /** Removes the cached value for which `cache.keyBy` returned this key. */
  evict(key: string | number): void;
  stats(): CommandStats;
}
