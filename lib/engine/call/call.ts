import { AsyncResource, executionAsyncId } from 'node:async_hooks';
import { CallCancelledError, CommandTimeoutError } from '../../errors.js';
import type { Timer } from '../clock.js';
import type { Cohort } from '../cohort.js';
import type { Command } from '../command.js';
import { Outcome, OUTCOMES } from '../counters.js';
import { errorClassOf } from '../errors/describe-error.js';
import type { CallTrace, Tracer } from '../engine.js';
import { noteEscape } from '../errors/escaped-errors.js';
import { recover, type FailedCall } from './fallback.js';
import type { NestedCall } from '../context/interruption.js';
import type { Operation, Settle } from './operation.js';
import { detached, scopes, type Scope } from '../context/scope.js';
import type { Plan } from '../settings.js';
import { Ties } from './ties.js';
import { BY_CALLER, BY_OWN_TIMEOUT, type Cut } from '../timeout/cut.js';
import type { Watched } from '../timeout/watchdog.js';
import { withoutStack } from '../errors/without-stack.js';

export interface Runnable {
  run(): void;
}

/**
 * A call as its caller sees it: a deadline, ties to whatever may cut it short, one verdict and one
 * answer. Subclasses do the work.
 */
export abstract class Call implements Watched, NestedCall, FailedCall {
  previous: Watched | undefined = undefined;
  next: Watched | undefined = undefined;
  timer: Timer | undefined = undefined;
  readonly plan: Plan;
  readonly startedAt: number;
  /** Infinity when there is none. */
  readonly timeout: number;
  stallAllowance: number;
  deadline: number;
  scope: Scope | undefined = undefined;
  /** The verdict is in. */
  over: boolean = false;
  attempts: number = 0;
  trace: CallTrace | undefined = undefined;
  /** Set once time has run out, which may be a turn before the verdict. */
  protected cut: Cut | undefined = undefined;
  protected ties: Ties | undefined = undefined;
  private cohort: Cohort | undefined = undefined;
  private watched: boolean = false;
  private callersContext: AsyncResource | undefined = undefined;

  constructor(
    readonly command: Command,
    readonly operation: Operation,
    readonly receiver: unknown,
    readonly args: unknown[],
    private readonly resolve: Settle,
    private readonly reject: Settle,
  ) {
    const { plan } = command;
    const asked = plan.timeoutIsPinned ? undefined : operation.overrides?.timeout;
    this.plan = plan;
    this.startedAt = command.engine.clock.now();
    this.timeout = this.stallAllowance = asked ?? (plan.options.timeout || Infinity);
    this.deadline = this.startedAt + this.timeout;
  }

  /** When this call, or one around it, runs out of time. */
  get finalDeadline(): number {
    return Math.min(this.deadline, this.ties?.parent?.deadline ?? Infinity);
  }

  start(): void {
    this.prepare()?.run();
  }

  /**
   * `start`, short of running a body that can run at once. Whoever runs it keeps our frames few, so
   * that the stack of an error from the body still reaches the user's calling code.
   */
  prepare(): Runnable | undefined {
    const { engine } = this.command;
    this.cohort = engine.cohort.join();
    if (engine.tracer === undefined) return this.enter();
    this.startTraced(engine.tracer);
    return undefined;
  }

  onDeadline(): void {
    const ownDeadline = this.startedAt + this.timeout;
    if (this.deadline >= ownDeadline) return this.timeOut(BY_OWN_TIMEOUT);
    if (this.ties?.callerIsWaiting) return this.timeOut(BY_CALLER);
    this.unwatch();
    this.deadline = ownDeadline;
    this.watch(this.command.engine.clock.now());
  }

  timeOut(cut: Cut): void {
    if (this.over || this.cut !== undefined) return;
    this.cut = cut;
    this.expire(cut);
  }

  cancel(reason: unknown, cut: Cut | undefined): void {
    if (this.over) return;
    const started = this.attempts > 0;
    this.abandon(
      reason ?? withoutStack(() => new CallCancelledError(this.command.key, started)),
      cut,
    );
  }

  inCallersContext(work: () => void): void {
    if (this.callersContext === undefined) work();
    else this.callersContext.runInAsyncScope(work);
  }

  answer(value: unknown, byFallback: boolean): void {
    if (byFallback && !this.wasCutFromOutside) this.ties?.parent?.interruption.oweAgain();
    this.trace?.end(false, byFallback);
    this.cohort?.leave();
    this.resolve(value);
  }

  throw(error: unknown, outcome: Outcome, byFallback: boolean): void {
    noteEscape(error, this.command.key);
    this.ties?.passUp(error, outcome);
    this.trace?.end(true, byFallback);
    this.cohort?.leave();
    this.reject(error);
  }

  /** A cached value that may stand in for this failed call. */
  staleValue(): { value: unknown } | undefined {
    return undefined;
  }

  protected abstract begin(now: number): Runnable | void;
  /** Time has run out: stop the work and `fail`. */
  protected abstract expire(cut: Cut): void;
  /** Nobody wants the answer: stop the work and `failWithoutFallback`. */
  protected abstract abandon(reason: unknown, cut: Cut | undefined): void;

  /** For a call that will not end at once. It must still be in its caller's context. */
  protected hold(now: number, watchDeadline: boolean = true): void {
    this.callersContext = new AsyncResource('ResilientCall', executionAsyncId());
    this.ties?.bind();
    if (watchDeadline) this.watch(now);
  }

  /** The first step of every verdict. Nothing can cut the call after it. */
  protected close(): void {
    this.over = true;
    this.unwatch();
    this.ties?.unbind();
  }

  /** `ran` is NaN if the body never started. */
  protected succeed(value: unknown, outcome: Outcome, now: number, ran: number): void {
    this.report(outcome, undefined, now, ran);
    this.answer(value, false);
  }

  protected fail(error: unknown, outcome: Outcome, now: number, ran: number): void {
    if (outcome === Outcome.ignored) return this.failWithoutFallback(error, outcome, now, ran);
    this.inCallersContext(() => {
      this.report(outcome, errorClassOf(error), now, ran);
      // The time of whoever cut this call is up, so what the fallback starts cannot belong to them.
      if (this.wasCutFromOutside) detached(() => recover(this, error, outcome, now));
      else recover(this, error, outcome, now);
    });
  }

  protected failWithoutFallback(error: unknown, outcome: Outcome, now: number, ran: number): void {
    this.inCallersContext(() => {
      this.report(outcome, errorClassOf(error), now, ran);
      this.throw(error, outcome, false);
    });
  }

  protected timeoutError(now: number, started: boolean): CommandTimeoutError {
    const elapsed = this.cut?.by === 'own' ? this.timeout : now - this.startedAt;
    return withoutStack(() => new CommandTimeoutError(this.command.key, elapsed, started));
  }

  protected report(
    outcome: Outcome,
    errorClass: string | undefined,
    now: number,
    ran: number,
  ): void {
    const { stats, engine, key } = this.command;
    const duration = now - this.startedAt;
    stats.recordCall(outcome, now, duration, ran);
    if (outcome === Outcome.failure || outcome === Outcome.timeout) {
      stats.lastErrorClass = errorClass;
      stats.lastErrorAt = now;
    }
    this.trace?.verdict(OUTCOMES[outcome]!, errorClass);
    if (!engine.events.heard) return;
    engine.events.emit({
      type: 'call',
      key,
      outcome: OUTCOMES[outcome]!,
      duration,
      attempts: this.attempts,
      errorClass,
    });
  }

  protected enter(): Runnable | undefined {
    if (this.command.engine.carriesContext) this.scope = scopes.getStore();
    this.ties = Ties.of(this, this.scope, this.operation.overrides?.signal);
    if (this.ties !== undefined && !this.mayBegin(this.ties)) return undefined;
    return this.begin(this.startedAt) as Runnable | undefined;
  }

  private get wasCutFromOutside(): boolean {
    return this.cut !== undefined && this.cut.by !== 'own';
  }

  private startTraced(tracer: Tracer): void {
    this.trace = tracer(this.command.key, this.command.group.name);
    this.trace.run(() => this.enter()?.run());
  }

  /** Ends the call if whoever it is for has already given up. */
  private mayBegin(ties: Ties): boolean {
    const { parent, caller, signal } = ties;
    const now = this.startedAt;
    if (signal?.aborted) {
      this.cancel(signal.reason, undefined);
    } else if (caller?.gone) {
      this.cancel(undefined, undefined);
    } else if (parent?.interruption.state === 'owed') {
      const { interruption } = parent;
      this.refuseSoon(interruption.reason, interruption.lastTurn);
    } else if (caller !== undefined && caller.deadline <= now) {
      this.timeOut(BY_CALLER);
    } else {
      if (caller !== undefined) this.deadline = Math.min(this.deadline, caller.deadline);
      if (parent !== undefined && this.timeout > parent.timeout && this.timeout < Infinity) {
        const outer = parent.context.key;
        this.command.warnOnce(
          outer,
          () =>
            `${this.command.key} has a timeout of ${this.timeout} ms but runs inside ${outer}, whose timeout is ${parent.timeout} ms`,
        );
      }
      return true;
    }
    return false;
  }

  /** Waits a microtask, so that calls which the body starts together are all refused. */
  private refuseSoon(reason: unknown, lastTurn: Cut | undefined): void {
    void Promise.resolve().then(() =>
      lastTurn ? this.timeOut(lastTurn) : this.cancel(reason, undefined),
    );
  }

  private watch(now: number): void {
    if (this.deadline === Infinity) return;
    this.watched = true;
    this.command.engine.watchdog.watch(this, now);
  }

  private unwatch(): void {
    if (!this.watched) return;
    this.watched = false;
    this.command.engine.watchdog.unwatch(this);
  }
}
