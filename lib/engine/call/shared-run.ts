import { CommandTimeoutError } from '../../errors.js';
import { RequestStore, type Store } from '../cache/store.js';
import type { Call } from './call.js';
import { Outcome } from '../counters.js';
import { Execution } from './execution.js';
import { RunScope } from '../context/run-scope.js';
import { scopes, type Scope } from '../context/scope.js';
import type { SharingCall } from '../context/shared-scope.js';
import { BY_OWN_TIMEOUT, type Cut } from '../timeout/cut.js';
import { withoutStack } from '../errors/without-stack.js';

export interface Sharer extends SharingCall {
  readonly timeout: number;
  timeOut(cut: Cut): void;
  /** Exactly one of a run's sharers `leads`: the earliest that is still there. */
  onSharedResult(result: unknown, outcome: Outcome, ran: number, leads: boolean): void;
}

function unused(): void {}

/** One execution for all the equal calls that are waiting. Each counts and falls back by itself. */
export class SharedRun extends Execution {
  private readonly sharers = new Set<Sharer>();
  /** Sharers whose time has run out. They still take an answer within this turn. */
  private readonly expired = new Set<Sharer>();
  private readonly ownScope: RunScope;
  /** Absent for an app-wide run, which no one request's deadline binds. */
  private firstInRequest: Sharer | undefined = undefined;
  /** The first caller's timeout, until it turns out that another has a longer one. */
  private patience: number = this.timeout;

  constructor(
    { command, operation, receiver, args }: Call,
    private readonly store: Store<SharedRun>,
    private readonly cacheKey: string,
  ) {
    const overrides = operation.overrides && { ...operation.overrides, signal: undefined };
    super(command, { ...operation, overrides }, receiver, args, unused, unused);
    this.ownScope = new RunScope(scopes.getStore(), this.sharers);
  }

  /** A nested call's fallback went into the result. */
  get degraded(): boolean {
    return this.ownScope.degraded;
  }

  get hasNestedCalls(): boolean {
    return this.liveAttempts().some((attempt) => attempt.hasNestedCalls);
  }

  /** Callers with more time than the first may still join, up to their request's deadline. */
  override get finalDeadline(): number {
    const first = this.firstInRequest;
    if (first === undefined) return this.deadline;
    const lastChance = Math.max(first.outerDeadline, this.ownScope.inboundDeadline);
    return Math.min(this.deadline, lastChance);
  }

  override start(): void {
    this.store.runs.set(this.cacheKey, this);
    // Even with `context: false`: without it, a nested call's fallback would be stored unseen.
    scopes.run(this.ownScope, () => this.enter()?.run());
  }

  encloses(scope: Scope | undefined): boolean {
    return scope !== undefined && (scope === this.ownScope || this.encloses(scope.outer));
  }

  join(sharer: Sharer): void {
    this.sharers.add(sharer);
    if (this.store instanceof RequestStore) this.firstInRequest ??= sharer;
    if (sharer.scope !== undefined) this.ownScope.offerSlotsOf(sharer.scope);
  }

  /** Once nobody has time left, the calls in the run time out, so that their fallbacks answer. */
  onExpired(sharer: Sharer, cut: Cut): void {
    if (this.expired.add(sharer).size < this.sharers.size) return;
    this.retire();
    this.timeOut(cut);
  }

  leave(sharer: Sharer, reason: unknown, cut: Cut | undefined): void {
    this.sharers.delete(sharer);
    this.expired.delete(sharer);
    if (this.sharers.size > 0 || this.over) return;
    // First, since code that hears of the abort may make an equal call.
    this.retire();
    this.cancel(reason, cut);
  }

  /** Latecomers never add time, or a busy key would keep a hung run alive for ever. */
  override onDeadline(): void {
    const { patience } = this;
    const { watchdog, clock } = this.command.engine;
    for (const { timeout } of this.sharers) this.patience = Math.max(this.patience, timeout);
    if (this.patience === patience) return super.onDeadline();

    this.deadline += this.patience - patience;
    if (this.deadline < Infinity) {
      watchdog.unwatch(this);
      watchdog.watch(this, clock.now());
    }
    for (const sharer of this.sharers) {
      if (sharer.timeout <= patience) sharer.timeOut(BY_OWN_TIMEOUT);
    }
  }

  protected override timeoutError(_now: number, started: boolean): CommandTimeoutError {
    return withoutStack(() => new CommandTimeoutError(this.command.key, this.patience, started));
  }

  protected override succeed(value: unknown, outcome: Outcome, _now: number, ran: number): void {
    if (this.retire() && !this.degraded) this.store.set(this.cacheKey, value);
    this.share(value, outcome, ran);
  }

  protected override fail(error: unknown, outcome: Outcome, _now: number, ran: number): void {
    // After a 404 or a 403, the old value must not come back during the next outage.
    if (this.retire() && outcome === Outcome.ignored) this.store.delete(this.cacheKey);
    this.share(error, outcome, ran);
  }

  /** Everyone has left, and has counted that. */
  protected override failWithoutFallback(): void {}

  /** Returns false if the key was evicted meanwhile. */
  private retire(): boolean {
    return this.store.runs.get(this.cacheKey) === this && this.store.runs.delete(this.cacheKey);
  }

  private share(result: unknown, outcome: Outcome, ran: number): void {
    let leads = true;
    for (const sharer of this.sharers) {
      sharer.onSharedResult(result, outcome, ran, leads);
      leads = false;
    }
    // Work that ignores its abort keeps the run alive, and must not keep its callers alive too.
    this.sharers.clear();
    this.expired.clear();
    this.firstInRequest = undefined;
    this.ownScope.end();
  }
}
