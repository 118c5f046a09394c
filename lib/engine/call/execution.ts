import type { AsyncResource } from 'node:async_hooks';
import { CircuitOpenError, CommandTimeoutError, type ResilienceError } from '../../errors.js';
import { UNCOUNTED, type CircuitBreaker, type Permit } from '../breaker/circuit-breaker.js';
import type { Slot } from '../bulkhead/bulkhead.js';
import type { Timer } from '../clock.js';
import type { Command } from '../command.js';
import type { Scope } from '../context/scope.js';
import { Activity, Outcome } from '../counters.js';
import type { CallTrace } from '../engine.js';
import { judge } from '../errors/judge.js';
import { withoutStack } from '../errors/without-stack.js';
import type { Partition } from '../partition/partition.js';
import type { Plan } from '../settings.js';
import type { Watched } from '../timeout/watchdog.js';
import { Admission } from './admission.js';
import { Attempt } from './attempt.js';
import type { Call } from './call.js';
import type { Operation } from './operation.js';
import { Retries } from './retries.js';
import type { SharedWork } from './shared-work.js';
import type { WriteGuard } from './write-guard.js';

/**
 * The work behind a call. It passes the circuit, the rate limit and the bulkhead, in that order,
 * and makes attempts until it has one result or times out. It may outlive the call that began it.
 */
export class Execution implements Watched {
  previous: Watched | undefined = undefined;
  next: Watched | undefined = undefined;
  timer: Timer | undefined = undefined;
  readonly command: Command;
  readonly plan: Plan;
  readonly operation: Operation;
  readonly receiver: unknown;
  readonly startedAt: number;
  readonly trace: CallTrace | undefined;
  /** What the calls around it hand down, read now since they may end before an attempt begins. */
  readonly interrupt: AbortSignal | undefined;
  readonly writeGuards: readonly WriteGuard[] | undefined;
  /** Infinity when there is none. */
  timeout: number;
  deadline: number;
  stallAllowance: number;
  partition: Partition;
  ended: boolean = false;
  isDiscarded: boolean = false;
  attempts: number = 0;
  /** Attempts that failed before they sent anything. */
  unsentAttempts: number = 0;
  /** Requests that an attempt repeated by itself. They use up `retry.attempts`. */
  resends: number = 0;
  retries: Retries | undefined = undefined;
  /** False when another execution tells the circuit of the same batch. */
  isCounted: boolean = true;
  private breaker: CircuitBreaker | undefined = undefined;
  private permit: Permit = UNCOUNTED;
  private admission: Admission | undefined = undefined;
  private first: Attempt | undefined = undefined;
  private watched: boolean = false;
  private nestedAnsweredEarly: boolean = false;

  /** @param call The first call, which says what to run. It is kept only if it is the `owner`. */
  constructor(
    readonly owner: Call | SharedWork,
    call: Call,
    readonly args: unknown[],
    readonly scope: Scope | undefined,
    readonly context: AsyncResource,
  ) {
    this.command = call.command;
    this.plan = call.plan;
    this.operation = call.operation;
    this.receiver = call.receiver;
    this.startedAt = call.startedAt;
    this.trace = call.trace;
    this.interrupt = scope?.attempt?.interrupt;
    this.writeGuards = scope?.writeGuards;
    this.timeout = this.stallAllowance = call.timeout;
    this.deadline = call.startedAt + call.timeout;
    this.partition = call.command.defaultPartition;
  }

  /** Whether the work may have had an effect. */
  get started(): boolean {
    return this.attempts > this.unsentAttempts;
  }

  /** Whether the circuit allows a retry or a hedge: not for a trial, nor once it has opened. */
  get circuitAllowsMore(): boolean {
    const { breaker, permit, command } = this;
    if (command.forced === 'open') return false;
    if (breaker === undefined || this.observesOnly || command.forced === 'closed') return true;
    return !permit.isTrial && breaker.honours(permit);
  }

  /** Milliseconds since the first attempt began, or NaN if none has. */
  ran(now: number): number {
    return this.first === undefined ? NaN : now - this.first.startedAt;
  }

  /** Gives the first attempt if it can run at once. */
  begin(now: number): Attempt | undefined {
    const { command } = this;
    const { retry, hedge } = this.plan.options;
    if (command.partitions !== undefined) this.partition = command.partitionFor(this);
    this.partition.retain();
    if (!this.passCircuit(now)) {
      this.shortCircuit(now);
      return undefined;
    }
    command.group.budget.earn(now);
    this.partition.latency.advance(now);
    if (retry !== false || hedge !== false) this.retries = new Retries(this);
    this.watched = this.deadline < Infinity;
    if (this.watched) command.engine.watchdog.watch(this, now);
    return this.admit(now);
  }

  /** Gives an attempt if one can run at once. Otherwise an `Admission` calls back. */
  admit(now: number): Attempt | undefined {
    const { rateLimit, bulkhead } = this.plan.options;
    if (rateLimit === false) {
      if (bulkhead === false) return this.nextAttempt(undefined, now);
      const slots = this.partition.bulkhead;
      const lender = this.scope?.slotIn(slots);
      if (slots.hasRoom(lender, now)) return this.nextAttempt(slots.take(lender), now);
    }
    this.admission = new Admission(this);
    this.admission.begin(now);
    return undefined;
  }

  /** Call this in `context`. */
  onAdmitted(slot: Slot | undefined, now: number): void {
    this.admission = undefined;
    this.nextAttempt(slot, now).run();
  }

  /** A refused retry ends with the failure before it, which says more. */
  onRefused(error: ResilienceError, now: number, outcome: Outcome = Outcome.rejected): void {
    const failure = this.retries?.lastFailure ?? { error, outcome };
    this.fail(failure.error, failure.outcome, now);
  }

  shortCircuit(now: number): void {
    const { key } = this.command;
    const error = withoutStack(() => new CircuitOpenError(key, this.reopensIn(now)));
    this.onRefused(error, now, Outcome.shortCircuited);
  }

  onValue(attempt: Attempt, value: unknown): void {
    const { engine } = this.command;
    const now = engine.clock.now();
    this.partition.latency.recordSuccess(engine.watchdog.unstalledSince(attempt.startedAt, now));
    attempt.recordSuccess(now);
    this.end(Outcome.success, undefined, now, attempt);
    this.owner.onResult(Outcome.success, value, now, this.ran(now));
  }

  onError(attempt: Attempt, error: unknown): void {
    const now = this.command.engine.clock.now();
    const outcome = judge(this.command, this.plan.options, error, attempt.nestedOutcomeOf(error));
    if (this.retries?.goesOnAfter(attempt, error, outcome, now)) attempt.end();
    else this.fail(error, outcome, now, attempt);
  }

  /** Ends with an error. `settled` is the attempt whose body has just thrown it. */
  fail(error: unknown, outcome: Outcome, now: number, settled?: Attempt, counted = true): void {
    // A user's predicate may have cancelled the call meanwhile.
    if (this.ended) return settled?.end();
    this.end(counted ? outcome : undefined, error, now, settled);
    this.owner.onResult(outcome, error, now, this.ran(now));
  }

  /** Its own timeout. */
  onDeadline(): void {
    const now = this.command.engine.clock.now();
    if (this.runningAttempts().length === 0) {
      const refusal = this.admission?.refusal();
      return this.onRefused(refusal ?? this.timeoutError(), now);
    }
    this.fail(this.timeoutError(), Outcome.timeout, now, undefined, this.blamesDependency(now));
  }

  /** Its last caller has left. Returns whether the circuit counted that as a timeout. */
  abortFor(_call: Call, reason: unknown, ranOutOfTime: boolean, now: number): boolean {
    if (this.ended) return false;
    const counted = ranOutOfTime && this.blamesDependency(now);
    this.end(counted ? Outcome.timeout : undefined, reason, now, undefined);
    return counted;
  }

  /** Its last caller has answered early. What is running goes on, and nothing more starts. */
  goOnWithout(_call: Call, now: number): void {
    this.retries?.startNoMore();
    if (this.runningAttempts().length === 0) this.onRefused(this.timeoutError(), now);
  }

  /** Returns whether a nested call has answered early, now or before, so that this one may finish. */
  answerNestedEarly(now: number, _call?: Call): boolean {
    for (const attempt of this.runningAttempts())
      if (attempt.answerNestedEarly(now)) this.nestedAnsweredEarly = true;
    return this.nestedAnsweredEarly;
  }

  /** A caller with a longer timeout has joined. Time still counts from the start, or a busy key could keep hung work alive. */
  extendTimeout(timeout: number): void {
    if (timeout <= this.timeout) return;
    this.deadline += timeout - this.timeout;
    this.timeout = timeout;
    if (timeout === Infinity) this.unwatch();
  }

  /** The body only gave an Observable, which nobody has subscribed to, so this was no call. */
  discard(attempt: Attempt, value: unknown): void {
    const { command, startedAt } = this;
    this.retries?.forget(attempt);
    this.first = undefined;
    this.isDiscarded = true;
    this.end(undefined, undefined, startedAt, undefined);
    attempt.stop();
    command.stats.count(Activity.attempts, startedAt, -1);
    if (this.plan.options.rateLimit !== false) command.rateLimiter.refund();
    this.owner.onDiscarded(value);
  }

  private get observesOnly(): boolean {
    const { circuitBreaker } = this.plan.options;
    return circuitBreaker !== false && circuitBreaker.observeOnly;
  }

  private passCircuit(now: number): boolean {
    const { forced, stats } = this.command;
    const { breaker } = this.partition;
    if (forced === 'open') return false;
    if (breaker === undefined) return true;
    const permit = breaker.admit(now, this.timeout);
    if (permit !== undefined) {
      this.breaker = breaker;
      this.permit = permit;
      return true;
    }
    if (forced === 'closed') return true;
    if (this.observesOnly) stats.count(Activity.wouldRefuse, now);
    return this.observesOnly;
  }

  private reopensIn(now: number): number {
    const { circuitBreaker } = this.plan.options;
    if (this.command.forced === 'open')
      return circuitBreaker === false ? 0 : circuitBreaker.openFor;
    return Math.max(0, this.partition.breaker?.opensFor(now) ?? 0);
  }

  private nextAttempt(slot: Slot | undefined, now: number): Attempt {
    const attempt = new Attempt(this, ++this.attempts, slot, now);
    this.first ??= attempt;
    this.retries?.track(attempt, now);
    this.trace?.attempt(attempt.number);
    return attempt;
  }

  /** Those whose result still matters. */
  private runningAttempts(): Attempt[] {
    if (this.retries !== undefined) return [...this.retries.running.keys()];
    return this.first === undefined ? [] : [this.first];
  }

  /** Whether time that ran out now was the dependency's doing, and not our queue's or the caller's. */
  private blamesDependency(now: number): boolean {
    const { timeout, first } = this;
    const { latency } = this.partition;
    const ran = this.ran(now);
    const ownTimeIsUp = now >= this.startedAt + timeout;
    if (first === undefined) return false;
    if (!ownTimeIsUp && (ran < timeout / 2 || ran <= latency.usuallyNeeds)) return false;
    const crowded = this.runningAttempts()[0]?.recordTimeout(now) ?? false;
    if (!ownTimeIsUp || first.startedAt - this.startedAt <= timeout / 10) return !crowded;
    latency.recordShortfall(ran);
    return false;
  }

  /**
   * The one exit. The circuit hears first, so that a slot never goes to a call that it is about to
   * refuse. Attempts that are still running are aborted with the reason.
   */
  private end(outcome: Outcome | undefined, reason: unknown, now: number, settled?: Attempt): void {
    this.ended = true;
    this.unwatch();
    this.admission?.withdraw(now);
    this.tellCircuit(outcome, now);
    settled?.end();
    if (this.retries !== undefined) this.retries.abortAll(reason, settled);
    else if (settled === undefined) this.first?.abort(reason);
    this.partition.release();
  }

  private tellCircuit(outcome: Outcome | undefined, now: number): void {
    const failed = outcome === Outcome.failure || outcome === Outcome.timeout;
    if (!this.isCounted || !(failed || outcome === Outcome.success))
      return this.breaker?.release(this.permit);
    const { circuitBreaker } = this.plan.options;
    const slowCall = circuitBreaker !== false && circuitBreaker.slowCall;
    const slow =
      slowCall !== false &&
      this.command.engine.watchdog.unstalledSince(now - this.ran(now), now) >= slowCall.duration;
    if (slow) this.command.stats.count(Activity.slowCalls, now);
    this.breaker?.record(this.permit, failed, slow, now);
  }

  private timeoutError(): CommandTimeoutError {
    return withoutStack(
      () => new CommandTimeoutError(this.command.key, this.timeout, this.started),
    );
  }

  private unwatch(): void {
    if (this.watched) this.command.engine.watchdog.unwatch(this);
    this.watched = false;
  }
}
