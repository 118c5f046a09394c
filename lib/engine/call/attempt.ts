import { CommandTimeoutError } from '../../errors.js';
import type { Slot } from '../bulkhead/bulkhead.js';
import { injectChaos } from '../chaos/chaos.js';
import type { Timer } from '../clock.js';
import type { Command } from '../command.js';
import { abortedContext, AttemptContext, type CallContext } from '../context/call-context.js';
import { Scope, scopes } from '../context/scope.js';
import { contextsAreSnapshots } from '../context/snapshots.js';
import { Activity, type Outcome } from '../counters.js';
import type { InFlight } from '../engine.js';
import { DEFAULT_ABANDON_AFTER, type EffectiveOptions } from '../settings.js';
import { Abort } from './abort.js';
import type { Call } from './call.js';
import type { Execution } from './execution.js';
import { NestedCalls } from './nested-calls.js';
import { OpenRequests } from './open-requests.js';
import { isThenable } from './operation.js';
import { guardsWithin, type WriteGuard } from './write-guard.js';

/**
 * One run of the body. An abort only means that its result no longer matters: the body runs on,
 * and the attempt holds its slot until the body ends or is abandoned.
 */
export class Attempt {
  /** The attempts, this one included, that a write from this body keeps from being repeated. */
  readonly writeGuards: readonly WriteGuard[] | undefined;
  /** `abandoned`: the body has not ended, but no longer counts as active. */
  private phase: 'active' | 'abandoned' | 'stopped' = 'active';
  private bodyEnded: boolean = false;
  private inFlight: InFlight | undefined = undefined;
  private scope: Scope | undefined = undefined;
  // Each of these is made when it is first needed, which for most attempts is never.
  private abortState: Abort | undefined = undefined;
  private lazyContext: CallContext | undefined = undefined;
  private nested: NestedCalls | undefined = undefined;
  private requests: OpenRequests | undefined = undefined;
  private abandonTimer: Timer | undefined = undefined;

  constructor(
    readonly execution: Execution,
    /** 1 for the first attempt. */
    readonly number: number,
    readonly slot: Slot | undefined,
    readonly startedAt: number,
  ) {
    this.writeGuards = guardsWithin(this);
  }

  get command(): Command {
    return this.execution.command;
  }

  get options(): EffectiveOptions {
    return this.execution.plan.options;
  }

  /** What the user's code sees of the attempt. */
  get context(): CallContext {
    return (this.lazyContext ??= new AttemptContext(this));
  }

  /** Its `retry.attemptTimeout` or the call's timeout, whichever is shorter, or Infinity. */
  get timeout(): number {
    const { retry } = this.options;
    return Math.min((retry && retry.attemptTimeout) || Infinity, this.execution.timeout);
  }

  /** When its own time is up, or Infinity once nobody waits for it. */
  get ownDeadline(): number {
    return this.aborted
      ? Infinity
      : Math.min(this.startedAt + this.timeout, this.execution.deadline);
  }

  get aborted(): boolean {
    return this.abortState?.aborted ?? false;
  }

  /** Why it was aborted. */
  get reason(): unknown {
    return this.abortState?.reason;
  }

  /** It was aborted because time ran out, and not because a rival won or the caller left. */
  get timedOut(): boolean {
    return this.reason instanceof CommandTimeoutError;
  }

  get signal(): AbortSignal {
    return this.abortable().signal;
  }

  /** The signal for all that the body starts, if this call or one around it has `interruptOnTimeout`. */
  get interrupt(): AbortSignal | undefined {
    return this.options.interruptOnTimeout ? this.signal : this.execution.interrupt;
  }

  private get guardsToKeep(): readonly WriteGuard[] | undefined {
    return this.number > 1 || !this.execution.ended ? this.writeGuards : undefined;
  }

  /** How long a request may run once the attempt is aborted. A batch has no timeout but its callers'. */
  private get requestLimit(): number {
    const { command, timeout } = this.execution;
    return (
      (command.isInternal ? command.engine.clock.now() - this.startedAt : timeout) +
      this.abandonAfter
    );
  }

  private get abandonAfter(): number {
    const { bulkhead } = this.options;
    return bulkhead === false ? DEFAULT_ABANDON_AFTER : bulkhead.abandonAfter;
  }

  /** When time is up for this attempt, or for a caller around it who still waits. It may be Infinity. */
  deadlineAt(now: number): number {
    return Math.min(this.ownDeadline, this.execution.scope?.deadlineAt(now) ?? Infinity);
  }

  /** Cheaper than `signal`. It never fires once the attempt has given its own result. */
  onAbort(listener: (reason: unknown) => void): void {
    this.abortable().addListener(listener);
  }

  /** A client's attempt failed before any request could have arrived, so its error may say `started: false`. */
  sentNothing(): void {
    if (!this.aborted) this.execution.unsentAttempts++;
  }

  /** Call this in the execution's context. */
  run(): void {
    const { command, plan, operation, scope, partition } = this.execution;
    const { engine, stats } = command;
    this.inFlight = engine.countInFlight();
    partition.retain();
    stats.active.up(this.startedAt);
    command.group.active.up(this.startedAt);
    stats.count(Activity.attempts, this.startedAt);
    // Even with `context: false`, a write must find its guards, and a batch its single call.
    const isNeeded =
      engine.carriesContext ||
      this.writeGuards !== this.execution.writeGuards ||
      operation.isBatched;
    if (isNeeded && operation.needsScope)
      this.scope = new Scope(this, scope, scope?.request, undefined);
    if (plan.options.chaos !== false) injectChaos(this, plan.options.chaos);
    else if (this.scope === undefined) Attempt.invoke(this);
    else if (contextsAreSnapshots(this.scope))
      this.execution.context.runInAsyncScope(Attempt.invoke, undefined, this);
    else scopes.run(this.scope, Attempt.invoke, this);
  }

  /** The rest of `run`, for an attempt that chaos has delayed. */
  resume(): void {
    scopes.run(this.scope, Attempt.invoke, this);
  }

  /** The body has thrown. */
  fail(error: unknown): void {
    if (this.aborted || this.execution.ended) this.end();
    else this.execution.onError(this, error);
  }

  abort(reason: unknown): void {
    if (this.aborted || this.bodyEnded) return;
    const { command } = this;
    if (this.phase === 'active') command.stats.overdue++;
    this.nested?.stopTimer();
    this.abortable().abort(reason);
    if (this.phase === 'active' && this.slot !== undefined)
      this.abandonTimer = command.engine.clock.setBackgroundTimer(
        () => this.abandon(),
        this.abandonAfter,
      );
    if (this.bodyEnded) return;
    // A hung request costs little, and a share of them must not starve the healthy calls.
    if (this.requests?.limitTo(this.requestLimit)) this.releaseSlot();
  }

  /** The body has settled. */
  end(): void {
    this.bodyEnded = true;
    this.scope?.end(this.guardsToKeep);
    this.requests?.stopLimiting();
    this.stop();
  }

  /** Its stream is unsubscribed. Promises that the stream began may still run, and hear of the abort. */
  onUnsubscribed(): void {
    // All that they start under `interruptOnTimeout` is refused, so those cannot form a chain.
    if (!this.interrupt?.aborted)
      this.scope?.end(
        this.guardsToKeep,
        abortedContext(this.command.key, this.number, this.abortable()),
      );
    this.stop();
  }

  /** It no longer counts as running. */
  stop(): void {
    if (this.phase === 'stopped') return;
    this.abandon();
    this.phase = 'stopped';
    this.nested?.stopTimer();
    if (this.inFlight !== undefined) this.inFlight.count--;
  }

  /**
   * Notes an `HttpService` request that has no timeout of its own, so that it cannot hang for ever
   * once the attempt is aborted. Returns what to call when the request has its reply or has failed.
   */
  trackRequest(abort: (reason: unknown) => void): () => void {
    this.requests ??= new OpenRequests(this.command);
    if (this.aborted) this.requests.limitTo(this.requestLimit);
    return this.requests.add(abort);
  }

  /** Says in the log that `interruptOnTimeout` kept something from starting. */
  logRefusal(what: string): void {
    const { log, key, engine } = this.command;
    if (!log.allows('interrupt', engine.clock.now())) return;
    log.write(
      'interrupt',
      'warn',
      `${key} was interrupted, so ${what} was refused (interruptOnTimeout); use detached() for work that must go on`,
    );
  }

  addNested(call: Call): void {
    (this.nested ??= new NestedCalls(this)).add(call);
  }

  removeNested(call: Call): void {
    this.nested!.remove(call);
  }

  answerNestedEarly(now: number): boolean {
    return this.nested?.answerEarly(now) ?? false;
  }

  /** Remembers what an error meant where it came from, in case the body throws it on. */
  noteNestedError(error: unknown, outcome: Outcome): void {
    (this.nested ??= new NestedCalls(this)).noteError(error, outcome);
  }

  nestedOutcomeOf(error: unknown): Outcome | undefined {
    return this.nested?.outcomeOf(error);
  }

  recordSuccess(now: number): void {
    this.slot?.bulkhead.recordSuccess(this.startedAt, now, this.slot, this.timeout);
  }

  /** Returns true if the bulkhead finds that the calls' own number caused the timeout. */
  recordTimeout(now: number): boolean {
    return this.slot?.bulkhead.recordTimeout(this.startedAt, now, this.slot, this.timeout) ?? false;
  }

  private static invoke(this: void, attempt: Attempt): void {
    const { operation, receiver, args } = attempt.execution;
    if (attempt.scope !== undefined) scopes.enterWith(attempt.scope);
    let result: unknown;
    try {
      result = operation.invoke(receiver, args, attempt);
      if (isThenable(result)) {
        return void result.then(
          (value) => attempt.fulfil(value),
          (error) => attempt.fail(error),
        );
      }
    } catch (error) {
      return attempt.fail(error);
    }
    attempt.fulfil(result);
  }

  private fulfil(value: unknown): void {
    if (!this.aborted && !this.execution.ended) return this.execution.onValue(this, value);
    if (this.timedOut)
      this.slot?.bulkhead.recordLateSuccess(this.startedAt, this.command.engine.clock.now());
    this.end();
  }

  private abortable(): Abort {
    return (this.abortState ??= new Abort(this.command.engine.onListenerError));
  }

  private abandon(): void {
    if (this.phase !== 'active') return;
    const { command, partition } = this.execution;
    this.phase = 'abandoned';
    this.abandonTimer?.cancel();
    if (this.aborted) command.stats.overdue--;
    command.stats.active.down();
    command.group.active.down();
    this.releaseSlot();
    partition.release();
  }

  private releaseSlot(): void {
    if (this.slot?.released === false) this.slot.bulkhead.release(this.slot);
  }
}
