import { CommandTimeoutError } from '../../errors.js';
import type { Store } from '../cache/store.js';
import type { Call } from './call.js';
import { Outcome } from '../counters.js';
import { Execution } from './execution.js';
import { Scope, scopes } from '../context/scope.js';
import { BY_OWN_TIMEOUT, type Cut } from '../timeout/cut.js';
import { withoutStack } from '../errors/without-stack.js';

export interface Sharer {
  readonly timeout: number;
  timeOut(cut: Cut): void;
  /** Exactly one of a run's sharers `leads`: the earliest that is still there. */
  onSharedResult(result: unknown, outcome: Outcome, ran: number, leads: boolean): void;
}

/** The first caller's request and slot, without its deadline. */
class RunScope extends Scope {
  degraded: boolean = false;

  constructor(callers: Scope | undefined) {
    super(undefined, undefined, callers, callers?.request, undefined);
  }

  /** It stops here: each sharer passes it on if it takes the result. */
  override markDegraded(): void {
    this.degraded = true;
  }
}

function unused(): void {}

/** One execution for all the equal calls that are waiting. Each counts and falls back by itself. */
export class SharedRun extends Execution {
  private readonly sharers = new Set<Sharer>();
  private readonly ownScope: RunScope;
  /** The first caller's timeout, until it turns out that another has a longer one. */
  private patience: number = this.timeout;

  constructor(
    { command, operation, receiver, args }: Call,
    private readonly store: Store<SharedRun>,
    private readonly cacheKey: string,
  ) {
    const overrides = operation.overrides && { ...operation.overrides, signal: undefined };
    super(command, { ...operation, overrides }, receiver, args, unused, unused);
    this.ownScope = new RunScope(scopes.getStore());
  }

  /** A nested call's fallback went into the result. */
  get degraded(): boolean {
    return this.ownScope.degraded;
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
  }

  leave(sharer: Sharer, reason: unknown, cut: Cut | undefined): void {
    this.sharers.delete(sharer);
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
    this.ownScope.end();
  }
}
