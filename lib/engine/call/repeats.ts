import { CommandTimeoutError } from '../../errors.js';
import { Admission, type Applicant } from './admission.js';
import type { Attempt } from './attempt.js';
import type { Timer } from '../clock.js';
import { Activity, Outcome } from '../counters.js';
import { realErrorOf } from '../errors/mapped-errors.js';
import type { AttemptSeries } from './operation.js';
import { backoff, requestedWait } from '../retry/backoff.js';
import { withoutStack } from '../errors/without-stack.js';

const LONGEST_BACKOFF = 2 ** 31 - 1;

export interface Failure {
  readonly error: unknown;
  readonly outcome: Outcome;
}

export interface RepeatedCall extends Applicant, AttemptSeries {
  /** False for a trial, once the circuit has opened, and once time has run out. */
  readonly mayRepeat: boolean;
  seekAdmission(now: number): void;
  concludeWith(failure: Failure, now: number): void;
}

/** Runs the retries and the hedge of a call that has either. */
export class Repeats {
  /** Attempts whose result still matters, each with its `attemptTimeout`. */
  readonly live = new Map<Attempt, Timer | undefined>();
  lastFailure: Failure | undefined = undefined;
  /** The hedge's delay, or a backoff. */
  private timer: Timer | undefined = undefined;

  constructor(private readonly call: RepeatedCall) {}

  track(attempt: Attempt, now: number): void {
    const { command, plan } = this.call;
    const { retry, hedge } = plan.options;
    const { clock, watchdog } = command.engine;
    const limit = retry && retry.attemptTimeout;
    if (limit) attempt.endsAt = now + limit;
    this.live.set(
      attempt,
      limit ? watchdog.setDeadline(() => this.timeOut(attempt, limit), limit, now) : undefined,
    );

    if (hedge === false || attempt.number > 1) return;
    const after = hedge.after === 'p95' ? command.stats.usualP95(now) : hedge.after;
    if (after < Infinity) this.timer = clock.setTimer(() => this.hedge(), after);
  }

  forget(attempt: Attempt): void {
    this.live.get(attempt)?.cancel();
    this.live.delete(attempt);
  }

  /** Returns false if this failure is the call's verdict. */
  carryOn(attempt: Attempt, failure: Failure, now: number): boolean {
    this.forget(attempt);
    this.lastFailure = failure;
    if (failure.outcome === Outcome.ignored) return false;
    if (this.live.size > 0) return true;
    this.timer?.cancel();
    return failure.outcome !== Outcome.rejected && this.scheduleRetry(failure, now);
  }

  stop(): void {
    this.timer?.cancel();
    for (const timer of this.live.values()) timer?.cancel();
  }

  private scheduleRetry(failure: Failure, now: number): boolean {
    const { call } = this;
    const { command } = call;
    const { clock } = command.engine;
    const { retry } = call.plan.options;
    if (retry === false || !call.mayRepeat || call.attempts + call.resends >= retry.attempts)
      return false;
    const { retryIf } = retry;
    if (retryIf && !command.ask('retryIf', () => retryIf(failure.error), false)) return false;
    // `retryIf` is the user's code, and may have cancelled the call.
    if (call.over) return true;

    const asked = command.ask(
      'the error',
      () => requestedWait(realErrorOf(failure.error), clock.wallTime()),
      0,
    );
    const delay = Math.max(asked, backoff(retry, call.attempts, clock.random()));
    const fits = now + delay + call.lane.pace.usuallyNeeds < call.finalDeadline;
    if (!fits || delay > LONGEST_BACKOFF || !command.spend(Activity.retries, now)) return false;
    this.timer = clock.setTimer(() => {
      if (call.mayRepeat) call.inCallersContext(() => call.seekAdmission(clock.now()));
      else call.concludeWith(failure, clock.now());
    }, delay);
    return true;
  }

  /** A hedge never waits: when there is no room for it, it would only add to the overload. */
  private hedge(): void {
    const { call } = this;
    const now = call.command.engine.clock.now();
    if (!call.mayRepeat || !Admission.isOpen(call, now)) return;
    if (call.command.spend(Activity.hedges, now))
      call.inCallersContext(() => call.seekAdmission(now));
  }

  private timeOut(attempt: Attempt, limit: number): void {
    const { call } = this;
    const now = call.command.engine.clock.now();
    const error = withoutStack(() => new CommandTimeoutError(call.command.key, limit));
    error.message += ', its retry.attemptTimeout';
    const failure = { error, outcome: Outcome.timeout };
    call.lane.bulkhead.recordRun(attempt.startedAt, now, true);
    if (!this.carryOn(attempt, failure, now)) {
      this.live.set(attempt, undefined);
      return call.concludeWith(failure, now);
    }
    attempt.abort(error, { by: 'outer', timeout: limit });
  }
}
