import type { Entry, Store } from '../cache/store.js';
import { Call } from './call.js';
import type { Command } from '../command.js';
import { Outcome } from '../counters.js';
import type { Operation, Settle } from './operation.js';
import { scopes } from '../context/scope.js';
import { SharedRun, type Sharer } from './shared-run.js';
import { BY_CALLER, type Cut } from '../timeout/cut.js';

export interface CachePlace {
  readonly store: Store<SharedRun>;
  readonly key: string;
}

/** A call that is answered from the cache, or by a run that it shares with equal calls. */
export class CachedCall extends Call implements Sharer {
  private run: SharedRun | undefined = undefined;
  /** Another sharer counts the run's outcome, so this one counts as a cache hit. */
  private follows: boolean = false;

  constructor(
    command: Command,
    operation: Operation,
    receiver: unknown,
    args: unknown[],
    resolve: Settle,
    reject: Settle,
    private readonly place: CachePlace,
  ) {
    super(command, operation, receiver, args, resolve, reject);
  }

  get outerDeadline(): number {
    return this.ties?.deadline ?? Infinity;
  }

  onSharedResult(result: unknown, outcome: Outcome, ran: number, leads: boolean): void {
    const now = this.command.engine.clock.now();
    this.close();
    this.follows = !leads;
    if (leads) this.attempts = this.run!.attempts;
    if (outcome !== Outcome.success) return this.fail(result, outcome, now, ran);
    this.inCallersContext(() => {
      if (this.run!.degraded) scopes.getStore()?.markDegraded();
      this.succeed(result, outcome, now, ran);
    });
  }

  override staleValue(): Entry | undefined {
    return this.place.store.stale(this.place.key);
  }

  protected begin(now: number): void {
    const { store, key } = this.place;
    const entry = store.fresh(key);
    if (entry !== undefined) {
      this.close();
      return this.succeed(entry.value, Outcome.cacheHit, now, NaN);
    }
    const underWay = store.runs.get(key);
    const run = (this.run = underWay ?? new SharedRun(this, store, key));
    // Left to itself, the run times out for everyone, and its circuit hears of it.
    this.hold(now, this.timeout !== run.timeout || this.deadline < now + this.timeout);
    run.join(this);
    if (underWay !== undefined) return;
    run.trace = this.trace;
    run.start();
  }

  protected expire(cut: Cut): void {
    const cutOfRun = cut.by === 'own' ? BY_CALLER : cut;
    if (!this.run?.hasNestedCalls) return this.giveUp(cutOfRun);
    this.run.onExpired(this, cutOfRun);
    setImmediate(() => this.over || this.giveUp(cutOfRun));
  }

  protected abandon(reason: unknown, cut: Cut | undefined): void {
    this.leave(reason, cut);
    const outcome = cut?.by === 'outer' ? Outcome.timeout : Outcome.cancelled;
    this.failWithoutFallback(reason, outcome, this.command.engine.clock.now(), NaN);
  }

  protected override report(
    outcome: Outcome,
    errorClass: string | undefined,
    now: number,
    ran: number,
  ): void {
    if (this.follows) super.report(Outcome.cacheHit, errorClass, now, NaN);
    else super.report(outcome, errorClass, now, ran);
  }

  private giveUp(cutOfRun: Cut): void {
    const now = this.command.engine.clock.now();
    const error = this.timeoutError(now, this.run !== undefined);
    this.leave(error, cutOfRun);
    this.fail(error, Outcome.timeout, now, NaN);
  }

  private leave(reason: unknown, cut: Cut | undefined): void {
    this.close();
    this.run?.leave(this, reason, cut);
  }
}
