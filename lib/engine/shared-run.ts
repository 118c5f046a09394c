import type { Store } from './cache/store.js';
import type { Call } from './call.js';
import { Outcome } from './counters.js';
import { Execution } from './execution.js';
import { detached } from './scope.js';
import type { Cut } from './timeout/cut.js';

export interface Sharer {
  onSharedResult(result: unknown, outcome: Outcome, ran: number): void;
}

function unused(): void {}

/** One execution for all the equal calls that are waiting. Each counts and falls back by itself. */
export class SharedRun extends Execution {
  private readonly sharers = new Set<Sharer>();

  constructor(
    { command, operation, receiver, args }: Call,
    private readonly store: Store<SharedRun>,
    private readonly cacheKey: string,
  ) {
    const overrides = operation.overrides && { ...operation.overrides, signal: undefined };
    super(command, { ...operation, overrides }, receiver, args, unused, unused);
  }

  /** Runs in the first caller's context, but outside its deadline. */
  override start(): void {
    this.store.runs.set(this.cacheKey, this);
    detached(() => this.enter()?.run());
  }

  join(sharer: Sharer): void {
    this.sharers.add(sharer);
  }

  leave(sharer: Sharer, reason: unknown, cut: Cut | undefined): void {
    this.sharers.delete(sharer);
    if (this.sharers.size === 0) this.cancel(reason, cut);
  }

  protected override succeed(value: unknown, outcome: Outcome, _now: number, ran: number): void {
    if (this.retire()) this.store.set(this.cacheKey, value);
    this.share(value, outcome, ran);
  }

  protected override fail(error: unknown, outcome: Outcome, _now: number, ran: number): void {
    // After a 404 or a 403, the old value must not come back during the next outage.
    if (this.retire() && outcome === Outcome.ignored) this.store.delete(this.cacheKey);
    this.share(error, outcome, ran);
  }

  protected override failWithoutFallback(): void {
    this.retire();
  }

  /** Returns false if the key was evicted meanwhile. */
  private retire(): boolean {
    return this.store.runs.get(this.cacheKey) === this && this.store.runs.delete(this.cacheKey);
  }

  private share(result: unknown, outcome: Outcome, ran: number): void {
    for (const sharer of this.sharers) sharer.onSharedResult(result, outcome, ran);
  }
}
