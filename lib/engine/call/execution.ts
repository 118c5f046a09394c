import {
  CallCancelledError,
  CircuitOpenError,
  CommandTimeoutError,
  type ResilienceError,
} from '../../errors.js';
import { Admission } from './admission.js';
import { Attempt, type AttemptOwner } from './attempt.js';
import { UNCOUNTED, type CircuitBreaker, type Permit } from '../breaker/circuit-breaker.js';
import type { Slot } from '../bulkhead/bulkhead.js';
import { Call } from './call.js';
import { Activity, Outcome } from '../counters.js';
import { judge, markStarted } from './judge.js';
import type { Lane } from '../lane.js';
import { leasePartition, type Lease } from './lease.js';
import { Repeats, type Failure, type RepeatedCall } from './repeats.js';
import { BY_OWN_TIMEOUT, hadFairChance, passedDown, type Cut } from '../timeout/cut.js';
import { withoutStack } from '../errors/without-stack.js';

/** A call that does its own work. It knows the order: circuit, rate limit, bulkhead, attempts. */
export class Execution extends Call implements AttemptOwner, RepeatedCall {
  lane: Lane = this.command.lane;
  resends: number = 0;
  memo: unknown = undefined;
  private lease: Lease | undefined = undefined;
  private breaker: CircuitBreaker | undefined = undefined;
  private permit: Permit = UNCOUNTED;
  private admission: Admission | undefined = undefined;
  private first: Attempt | undefined = undefined;
  private repeats: Repeats | undefined = undefined;

  get mayRepeat(): boolean {
    const { breaker, permit } = this;
    const { forced } = this.command;
    if (this.over || this.cut !== undefined || forced === 'open') return false;
    if (breaker === undefined || this.observesOnly || forced === 'closed') return true;
    return !permit.isTrial && breaker.honours(permit);
  }

  seekAdmission(now: number): void {
    this.admit(now)?.run();
  }

  onAdmitted(slot: Slot | undefined, now: number): void {
    this.admission = undefined;
    this.nextAttempt(slot, now).run();
  }

  onRefused(error: ResilienceError, now: number): void {
    this.admission = undefined;
    this.concludeWith(this.repeats?.lastFailure ?? { error, outcome: Outcome.rejected }, now);
  }

  shortCircuit(now: number): void {
    const error = withoutStack(() => new CircuitOpenError(this.command.key, this.reopensIn(now)));
    this.concludeWith(this.repeats?.lastFailure ?? { error, outcome: Outcome.shortCircuited }, now);
  }

  onValue(attempt: Attempt, value: unknown): void {
    if (this.over) return attempt.end();
    const now = this.command.engine.clock.now();
    const { pace, bulkhead } = this.lane;
    this.close();
    pace.recordSuccess(this.command.engine.watchdog.unstalledSince(attempt.startedAt, now));
    bulkhead.recordRun(attempt.startedAt, now, false);
    this.tellCircuit(false, now);
    attempt.end();
    if (this.repeats !== undefined) this.abortLosers(this.repeats, attempt);
    this.lease?.release();
    this.succeed(value, Outcome.success, now, this.ran(now));
  }

  onError(attempt: Attempt, error: unknown): void {
    if (this.over) return attempt.end();
    const now = this.command.engine.clock.now();
    markStarted(error, this.command.key, this.attempts);
    const failure = {
      error,
      outcome: judge(this.command, this.plan.options, error, attempt.labelOf(error)),
    };
    if (this.cut !== undefined && failure.outcome !== Outcome.ignored) {
      // The body failed in its last turn. It is a timeout, so whatever else it started must stop.
      this.concludeTimeout(
        this.cut,
        error instanceof CommandTimeoutError ? this.timeoutError(now, true) : error,
      );
      attempt.end();
    } else if (this.repeats?.carryOn(attempt, failure, now)) {
      attempt.end();
    } else {
      this.concludeWith(failure, now, attempt);
    }
  }

  onEnded(): void {
    this.lease?.release();
  }

  concludeWith({ error, outcome }: Failure, now: number, settled?: Attempt): void {
    const counted = outcome === Outcome.failure || outcome === Outcome.timeout;
    this.stop(counted, error, passedDown(BY_OWN_TIMEOUT, this.timeout), now, settled);
    this.fail(error, outcome, now, this.ran(now));
  }

  /**
   * Ends a call that turned out not to be one, leaving no trace in the counts.
   * What its body started stays in its attempt's scope until the attempt is ended.
   */
  discard(): void {
    this.first?.stopped();
    this.stop(false, undefined, undefined, this.startedAt, undefined);
    this.command.stats.count(Activity.attempts, this.startedAt, -1);
    this.answer(undefined, false);
  }

  protected begin(now: number): Attempt | void {
    const { command } = this;
    const { retry, hedge } = this.plan.options;
    if (command.partitions !== undefined) {
      this.lease = leasePartition(this, command.partitions);
      if (this.lease !== undefined) this.lane = this.lease.lane;
    }
    if (!this.passCircuit(now)) return this.shortCircuit(now);
    command.group.budget.earn(now);
    this.lane.pace.advance(now);
    if (retry !== false || hedge !== false) this.repeats = new Repeats(this);
    this.hold(now);
    return this.admit(now);
  }

  protected expire(cut: Cut): void {
    const now = this.command.engine.clock.now();
    const live = this.liveAttempts();
    const lastFailure = this.repeats?.lastFailure;
    if (live.length === 0 && lastFailure !== undefined) return this.concludeWith(lastFailure, now);
    if (this.admission !== undefined) return this.onRefused(this.admission.withdraw(), now);

    const error = this.timeoutError(now, live.length > 0);
    const inner = passedDown(cut, this.timeout);
    this.repeats?.stop();
    if (live.filter((attempt) => attempt.beginLastTurn(error, inner)).length === 0) {
      return this.concludeTimeout(cut, error);
    }
    setImmediate(() => this.over || this.concludeTimeout(cut, error));
  }

  protected abandon(reason: unknown, cut: Cut | undefined): void {
    const now = this.command.engine.clock.now();
    const counted = cut !== undefined && this.blame(cut, now);
    const timedOut = counted || (cut?.by === 'outer' && this.first !== undefined);
    this.stop(counted, reason, cut, now, undefined);
    this.failWithoutFallback(
      reason,
      timedOut ? Outcome.timeout : Outcome.cancelled,
      now,
      this.ran(now),
    );
  }

  /** Gives the attempt if it can run at once. Otherwise an `Admission` calls back. */
  private admit(now: number): Attempt | undefined {
    const { rateLimit, bulkhead } = this.plan.options;
    if (rateLimit === false) {
      if (bulkhead === false) return this.nextAttempt(undefined, now);
      const pool = this.lane.bulkhead;
      const lender = this.scope?.slotIn(pool);
      if (pool.hasRoom(lender)) return this.nextAttempt(pool.take(lender), now);
    }
    this.admission = new Admission(this);
    this.admission.begin(now);
    return undefined;
  }

  private nextAttempt(slot: Slot | undefined, now: number): Attempt {
    const attempt = new Attempt(this, ++this.attempts, slot, now);
    this.first ??= attempt;
    this.lease?.retain();
    this.repeats?.track(attempt, now);
    this.trace?.attempt(attempt.number);
    return attempt;
  }

  private get observesOnly(): boolean {
    const { circuitBreaker } = this.plan.options;
    return circuitBreaker !== false && circuitBreaker.observeOnly;
  }

  private passCircuit(now: number): boolean {
    const { forced, stats } = this.command;
    const { breaker } = this.lane;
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
    return Math.max(0, this.lane.breaker?.opensFor(now) ?? 0);
  }

  private tellCircuit(failed: boolean, now: number): void {
    const { circuitBreaker } = this.plan.options;
    const slowCall = circuitBreaker !== false && circuitBreaker.slowCall;
    const slow =
      slowCall !== false &&
      this.command.engine.watchdog.unstalledSince(now - this.ran(now), now) >= slowCall.duration;
    if (slow) this.command.stats.count(Activity.slowCalls, now);
    this.breaker?.record(this.permit, failed, slow, now);
  }

  private concludeTimeout(cut: Cut, error: unknown): void {
    const now = this.command.engine.clock.now();
    this.stop(this.blame(cut, now), error, passedDown(cut, this.timeout), now, undefined);
    this.fail(error, Outcome.timeout, now, this.ran(now));
  }

  /** Whether being cut now counts against the dependency. The lane learns from it either way. */
  private blame(cut: Cut, now: number): boolean {
    if (this.first === undefined) return false;
    const { pace, bulkhead } = this.lane;
    const ran = this.ran(now);
    const waited = this.first.startedAt - this.startedAt;
    const counted = hadFairChance(cut, {
      timeout: this.timeout,
      waited,
      ran,
      usuallyNeeds: pace.usuallyNeeds,
    });
    if (cut.by === 'own' && !counted) pace.recordShortfall(ran);
    if (cut.by === 'own' || counted) bulkhead.recordRun(this.first.startedAt, now, true);
    return counted;
  }

  /** The circuit hears first, so that a slot never goes to a call that it is about to refuse. */
  private stop(
    counted: boolean,
    reason: unknown,
    cut: Cut | undefined,
    now: number,
    settled: Attempt | undefined,
  ): void {
    this.close();
    this.admission?.withdraw();
    this.repeats?.stop();
    if (counted) this.tellCircuit(true, now);
    else this.breaker?.release(this.permit);
    settled?.end();
    if (this.first !== settled || this.repeats !== undefined) {
      // A rival that another attempt's error outran was not slow, so nothing in it is to blame.
      for (const attempt of this.liveAttempts()) attempt.abort(reason, settled ? undefined : cut);
    }
    this.lease?.release();
  }

  private abortLosers(repeats: Repeats, winner: Attempt): void {
    repeats.forget(winner);
    repeats.stop();
    for (const loser of repeats.live.keys()) {
      loser.abort(
        withoutStack(() => new CallCancelledError(this.command.key)),
        undefined,
      );
    }
  }

  protected liveAttempts(): Attempt[] {
    if (this.repeats !== undefined) return [...this.repeats.live.keys()];
    return this.first === undefined ? [] : [this.first];
  }

  private ran(now: number): number {
    return this.first === undefined ? NaN : now - this.first.startedAt;
  }
}
