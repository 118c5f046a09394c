import { AsyncResource, executionAsyncId } from 'node:async_hooks';
import { CallCancelledError, CommandTimeoutError, ResilienceError } from '../../errors.js';
import { findCachePlace, joinCachedWork, type CachePlace } from '../cache/cached-work.js';
import type { Timer } from '../clock.js';
import type { Command } from '../command.js';
import type { Caller } from '../context/inbound-request.js';
import { currentScope, type Scope } from '../context/scope.js';
import { Outcome } from '../counters.js';
import type { CallTrace, InFlight, Tracer } from '../engine.js';
import { noteEscape } from '../errors/escaped-errors.js';
import { withoutStack } from '../errors/without-stack.js';
import type { Plan } from '../settings.js';
import { reportCall } from '../stats/report-call.js';
import { cancelOnAbort, stopListening } from './abort-listener.js';
import type { Attempt } from './attempt.js';
import { Execution } from './execution.js';
import { canRecover, recover } from './fallback.js';
import type { Operation, Settle } from './operation.js';
import type { SharedWork } from './shared-work.js';

/** Makes a call whose answer is a promise. */
export function callAsPromise(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): Promise<unknown> {
  let resolve!: Settle;
  let reject!: Settle;
  const promise = new Promise((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  new Call(command, operation, receiver, args, resolve, reject).start()?.run();
  return promise;
}

/**
 * One caller, waiting for work: an `Execution` of its own, or `SharedWork`. The wait ends once, with
 * the work's result or sooner, and the caller then gets a value, the fallback or an error.
 */
export class Call {
  readonly plan: Plan;
  readonly startedAt: number;
  /** Infinity when there is none. */
  readonly timeout: number;
  readonly scope: Scope | undefined = currentScope();
  /** The attempt whose body made this call. */
  parent: Attempt | undefined = undefined;
  /** The wait is over. The fallback may still be running. */
  ended: boolean = false;
  work: Execution | SharedWork | undefined = undefined;
  cachePlace: CachePlace | undefined = undefined;
  /** Set by a fallback that can be stopped, as a stream can. */
  stopFallback: (() => void) | undefined = undefined;
  trace: CallTrace | undefined = undefined;
  /** The caller's async context, for what runs later: a queued body, a retry, the fallback. */
  context: AsyncResource = new AsyncResource('ResilientCall', executionAsyncId());
  /** The remote caller, if it may end this wait. */
  private caller: Caller | undefined = undefined;
  private inFlight: InFlight | undefined = undefined;
  private callerTimer: Timer | undefined = undefined;
  private ownTimer: Timer | undefined = undefined;
  private signals: AbortSignal[] | undefined = undefined;

  constructor(
    readonly command: Command,
    readonly operation: Operation,
    readonly receiver: unknown,
    readonly args: unknown[],
    private readonly resolve: Settle,
    private readonly reject: Settle,
  ) {
    const plan = operation.ownPlan?.() ?? command.plan;
    const asked = plan.timeoutIsPinned ? undefined : operation.overrides?.timeout;
    this.plan = plan;
    this.timeout = asked ?? (plan.options.timeout || Infinity);
    this.startedAt = command.engine.clock.now();
  }

  /** Whether the work may have had an effect. */
  get started(): boolean {
    return this.work?.started ?? false;
  }

  /**
   * Begins the call, and gives the attempt to run if one can run at once. Leaving that to the
   * caller keeps our frames few, so that an error's stack still reaches the user's calling code.
   */
  start(): Attempt | undefined {
    const { engine, isInternal } = this.command;
    if (engine.tracer !== undefined && !isInternal) return this.startTraced(engine.tracer);
    return this.enter() ? this.beginWork() : undefined;
  }

  /** Links the call to all that may end its wait. Returns false if a signal already has. */
  enter(): boolean {
    const { command, operation, scope } = this;
    this.inFlight = command.engine.countInFlight();
    if (scope !== undefined) {
      this.parent = scope.directAttempt;
      this.parent?.addNested(this);
      if (scope.caller !== undefined && !operation.isWrite) this.followCaller(scope.caller);
      this.followSignal(scope.attempt?.interrupt, scope.attempt);
    }
    if (operation.overrides !== undefined) this.followSignal(operation.overrides.signal, undefined);
    return !this.ended;
  }

  /** Shared work may run for longer than this call waits, so the call then keeps its own time. */
  limitWait(): void {
    if (this.timeout === Infinity) return;
    const { watchdog } = this.command.engine;
    this.ownTimer = watchdog.setDeadline(() => this.timeOut(), this.timeout, this.startedAt);
  }

  /** When the remote caller ends this wait. It may be Infinity. */
  callerDeadline(now: number): number {
    return this.caller?.deadlineAt(now) ?? Infinity;
  }

  /** The work has its result. `ran` is NaN if no body ran for this call. */
  onResult(outcome: Outcome, result: unknown, now: number, ran: number): void {
    if (this.ended) return;
    this.endWait();
    if (outcome !== Outcome.success && outcome !== Outcome.cacheHit)
      return this.fail(result, outcome, now, ran, outcome !== Outcome.ignored);
    reportCall(this, outcome, undefined, now, ran);
    this.answer(result, false);
  }

  /** The shared work's result is of use to only one caller, so this one does the work again. */
  runAlone(now: number): void {
    if (!this.ended) this.context.runInAsyncScope(() => this.execute(now)?.run());
  }

  /** The work turned out not to be any. The caller gets this value, and nothing is counted. */
  onDiscarded(value: unknown): void {
    if (this.ended) return;
    this.endWait();
    this.answer(value, false);
  }

  /** Nobody wants the answer any more, so the work is aborted and no fallback runs. */
  cancel(reason?: unknown): void {
    if (this.ended) this.stopFallback?.();
    else this.leave(reason ?? this.cancelledError(), false);
  }

  /** The caller has gone. The wait ends as it would at a timeout. */
  onHangUp(): void {
    this.leave(this.cancelledError(), true);
  }

  /** A rival attempt does this call's work, so the error must not say that repeating it is safe. */
  dropOut(): void {
    if (!this.ended) this.leave(this.cancelledError(true), true);
  }

  /**
   * The call around this one is nearly out of time. Lets the innermost calls that can answer with
   * their fallback do so while their work goes on, and returns whether there were any.
   */
  answerEarly(now: number): boolean {
    const { work, operation } = this;
    if (this.ended || work === undefined || operation.isWrite) return false;
    if (work.answerNestedEarly(now, this)) return true;
    if (now - this.startedAt < this.timeout / 2) return false;
    const error = this.timeoutError(now);
    if (!canRecover(this, error) || this.ended) return false;
    this.endWait();
    work.goOnWithout(this, now);
    this.fail(error, Outcome.timeout, now, work.ran(now), true);
    return true;
  }

  /** Gives the caller a value. */
  answer(value: unknown, byFallback: boolean): void {
    this.trace?.end(false, byFallback);
    this.settle(this.resolve, value);
  }

  /** Gives the caller an error. */
  throw(error: unknown, outcome: Outcome, byFallback: boolean): void {
    this.noteEscape(error);
    this.parent?.noteNestedError(error, outcome);
    this.trace?.end(true, byFallback);
    this.settle(this.reject, error);
  }

  /** Call this for each error that the caller gets. */
  noteEscape(error: unknown): void {
    this.correctStarted(error);
    noteEscape(error, this.command.key);
  }

  /** The error may be a nested call's refusal, or the fallback's, but this call's work did begin. */
  private correctStarted(error: unknown): void {
    if (error instanceof ResilienceError && !error.started && this.started)
      Reflect.set(error, 'started', true);
  }

  private startTraced(tracer: Tracer): undefined {
    this.trace = tracer(this.command.key, this.command.group.name);
    this.trace.run(() => {
      // Later attempts and the fallback belong in the trace too.
      this.context = new AsyncResource('ResilientCall');
      if (this.enter()) this.beginWork()?.run();
    });
  }

  private beginWork(): Attempt | undefined {
    const { cache } = this.plan.options;
    if (cache !== false) this.cachePlace = findCachePlace(this, cache);
    if (this.cachePlace === undefined) return this.execute(this.startedAt);
    joinCachedWork(this, this.cachePlace);
    return undefined;
  }

  private execute(now: number): Attempt | undefined {
    const execution = new Execution(this, this, this.args, this.scope, this.context);
    this.work = execution;
    return execution.begin(now);
  }

  /** A call that begins after the remote caller has given up runs normally. */
  private followCaller(caller: Caller): void {
    const now = this.startedAt;
    if (!caller.isWaiting(now)) return;
    this.caller = caller;
    caller.calls.add(this);
    const limit = caller.deadlineAt(now) - now;
    if (limit >= this.timeout) return;
    // Work that goes on after the reply has begun is no longer the caller's to end.
    const onDeadline = (): void => {
      if (caller.awaitsReply) this.timeOut();
    };
    this.callerTimer = this.command.engine.watchdog.setDeadline(onDeadline, limit, now);
  }

  /** @param from The attempt that hands the signal down, unless it is the user's own. */
  private followSignal(signal: AbortSignal | undefined, from: Attempt | undefined): void {
    if (signal === undefined || this.ended) return;
    if (signal.aborted) {
      from?.logRefusal(`a call of ${this.command.key}`);
      return this.cancel(signal.reason);
    }
    (this.signals ??= []).push(signal);
    cancelOnAbort(signal, this);
  }

  private timeOut(): void {
    this.leave(this.timeoutError(this.command.engine.clock.now()), true);
  }

  /** Stops waiting, and aborts the work unless another call waits for it too. */
  private leave(error: unknown, withFallback: boolean): void {
    const now = this.command.engine.clock.now();
    const ranOutOfTime = withFallback || error instanceof CommandTimeoutError;
    this.endWait();
    const counted = this.work?.abortFor(this, error, ranOutOfTime, now);
    const timedOut = counted || (withFallback && error instanceof CommandTimeoutError);
    const ran = this.work?.ran(now) ?? NaN;
    this.fail(error, timedOut ? Outcome.timeout : Outcome.cancelled, now, ran, withFallback);
  }

  private endWait(): void {
    this.ended = true;
    this.callerTimer?.cancel();
    this.ownTimer?.cancel();
    this.parent?.removeNested(this);
    this.caller?.calls.delete(this);
    if (this.signals !== undefined) for (const signal of this.signals) stopListening(signal, this);
  }

  private fail(
    error: unknown,
    outcome: Outcome,
    now: number,
    ran: number,
    recovers: boolean,
  ): void {
    // The fallback may ask whether it is safe to repeat the work.
    this.correctStarted(error);
    this.context.runInAsyncScope(() => {
      reportCall(this, outcome, error, now, ran);
      if (recovers) recover(this, error, outcome, now);
      else this.throw(error, outcome, false);
    });
  }

  private settle(settle: Settle, result: unknown): void {
    const { engine } = this.command;
    if (this.operation.isStream || !engine.eventLoop.isStarved(engine.clock)) settle(result);
    else engine.eventLoop.afterTurn(settle.bind(undefined, result));
    if (this.inFlight !== undefined) this.inFlight.count--;
  }

  private timeoutError(now: number): CommandTimeoutError {
    const elapsed = Math.min(now - this.startedAt, this.timeout);
    return withoutStack(() => new CommandTimeoutError(this.command.key, elapsed, this.started));
  }

  private cancelledError(started: boolean = this.started): CallCancelledError {
    return withoutStack(() => new CallCancelledError(this.command.key, started));
  }
}
