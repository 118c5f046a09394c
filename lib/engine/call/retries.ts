import { CallCancelledError, CommandTimeoutError } from '../../errors.js';
import { LONGEST_TIMER, type Timer } from '../clock.js';
import { Activity, Outcome } from '../counters.js';
import { realErrorOf } from '../errors/mapped-errors.js';
import { withoutStack } from '../errors/without-stack.js';
import { backoff, requestedWait } from '../retry/backoff.js';
import { Admission } from './admission.js';
import type { Attempt } from './attempt.js';
import type { Execution } from './execution.js';
import type { WriteKind } from './write-guard.js';

/** Decides on the further attempts of an execution that has `retry` or `hedge`. */
export class Retries {
  /** Attempts whose result still matters, each with its `attemptTimeout`. */
  readonly running = new Map<Attempt, Timer | undefined>();
  lastFailure: { readonly error: unknown; readonly outcome: Outcome } | undefined = undefined;
  /** The hedge's delay, or a backoff. */
  private timer: Timer | undefined = undefined;
  private isStopped: boolean = false;
  /** How many writes may have arrived and, while any has, the number of the one attempt that may write. */
  private writes: Record<WriteKind | 'reserved' | 'writer', number> = {
    post: 0,
    stream: 0,
    reserved: 0,
    writer: 0,
  };

  constructor(private readonly execution: Execution) {}

  /** The kind of write that may have arrived, if any has. */
  private get written(): WriteKind | undefined {
    return this.writes.stream > 0 ? 'stream' : this.writes.post > 0 ? 'post' : undefined;
  }

  track(attempt: Attempt, now: number): void {
    const { command, plan } = this.execution;
    const { retry, hedge } = plan.options;
    const { clock, watchdog } = command.engine;
    const limit = retry && retry.attemptTimeout;
    this.running.set(
      attempt,
      limit ? watchdog.setDeadline(() => this.timeOut(attempt, limit), limit, now) : undefined,
    );
    if (hedge === false || attempt.number > 1) return;
    const after = hedge.after === 'p95' ? command.stats.usualP95(now) : hedge.after;
    if (after < Infinity) this.timer = clock.setTimer(() => this.hedge(), after);
  }

  forget(attempt: Attempt): void {
    this.running.get(attempt)?.cancel();
    this.running.delete(attempt);
  }

  /** Returns false if this failure is the execution's result. */
  goesOnAfter(attempt: Attempt, error: unknown, outcome: Outcome, now: number): boolean {
    this.forget(attempt);
    this.lastFailure = { error, outcome };
    if (outcome === Outcome.ignored) return false;
    // A rival could only drop out at the write, or answer without knowing of it.
    if (this.written !== undefined && this.writes.writer === attempt.number)
      return this.warnOfWrite(this.written);
    if (this.running.size > 0) return true;
    this.timer?.cancel();
    return outcome !== Outcome.rejected && this.scheduleRetry(error, now);
  }

  startNoMore(): void {
    this.isStopped = true;
    this.timer?.cancel();
  }

  /** Without a reason, the attempts have lost to a rival. */
  abortAll(reason: unknown, settled: Attempt | undefined): void {
    const { key } = this.execution.command;
    this.startNoMore();
    for (const attempt of this.running.keys()) {
      this.forget(attempt);
      if (attempt !== settled)
        attempt.abort(reason ?? withoutStack(() => new CallCancelledError(key)));
    }
  }

  /** The first attempt goes on with a discarded execution's body, whose writes are then its own. */
  inheritWrites({ retries }: Execution): void {
    this.writes = retries?.writes ?? this.writes;
  }

  hasRivalWriter(attempt: Attempt): boolean {
    return (
      (this.written !== undefined || this.writes.reserved > 0) &&
      this.writes.writer !== attempt.number
    );
  }

  /** A rival has written nothing yet, but may do so in work that cannot be stopped. */
  isReservedAgainst(attempt: Attempt): boolean {
    return this.written === undefined && this.hasRivalWriter(attempt);
  }

  /** Returns what takes the note back. */
  noteWrite(attempt: Attempt, kind: WriteKind | 'reserved'): () => void {
    this.writes.writer = attempt.number;
    this.writes[kind]++;
    return () => {
      this.writes[kind]--;
    };
  }

  /** Whatever the attempt's body makes of its refused write, that must not be the answer. */
  dropOut(attempt: Attempt, error: CallCancelledError, kind: WriteKind): void {
    const { execution } = this;
    this.warnOfWrite(kind);
    if (!this.running.has(attempt)) return;
    this.forget(attempt);
    attempt.abort(error);
    if (this.running.size === 0) execution.onRefused(error, execution.command.engine.clock.now());
  }

  private mayStartAnother(): boolean {
    const { written } = this;
    if (this.isStopped || !this.execution.circuitAllowsMore) return false;
    return written === undefined || this.warnOfWrite(written);
  }

  private warnOfWrite(kind: WriteKind): false {
    const { command } = this.execution;
    command.warnOnce(kind, () =>
      kind === 'post'
        ? `${command.key} is not retried or hedged once it has sent a POST or PATCH; set idempotent: true if sending that twice is safe`
        : `${command.key} is not retried or hedged once it has sent a stream, which can be read only once, even with idempotent: true`,
    );
    return false;
  }

  private scheduleRetry(error: unknown, now: number): boolean {
    const { execution } = this;
    const { command, attempts, resends } = execution;
    const { clock } = command.engine;
    const { retry } = execution.plan.options;
    if (retry === false || attempts + resends >= retry.attempts || !this.mayStartAnother())
      return false;
    const { retryIf } = retry;
    if (retryIf && !command.ask('retryIf', () => retryIf(error), false)) return false;
    // `retryIf` is the user's code, and may have cancelled the call.
    if (execution.ended) return false;

    const asked = command.ask(
      'the error',
      () => requestedWait(realErrorOf(error), clock.wallTime()),
      0,
    );
    const delay = Math.max(asked, backoff(retry, attempts, clock.random()));
    const deadline = Math.min(execution.deadline, execution.owner.callerDeadline(now));
    const fits = now + delay + execution.partition.latency.usuallyNeeds < deadline;
    if (!fits || delay > LONGEST_TIMER || !command.spend(Activity.retries, now)) return false;
    this.timer = clock.setTimer(() => {
      if (this.mayStartAnother()) this.startAnother(clock.now());
      else execution.fail(error, this.lastFailure!.outcome, clock.now());
    }, delay);
    return true;
  }

  /** A hedge never waits: when there is no room for it, it would only add to the overload. */
  private hedge(): void {
    const { execution } = this;
    const now = execution.command.engine.clock.now();
    if (!this.mayStartAnother() || !Admission.isOpen(execution, now)) return;
    if (execution.command.spend(Activity.hedges, now)) this.startAnother(now);
  }

  private startAnother(now: number): void {
    this.execution.context.runInAsyncScope(() => this.execution.admit(now)?.run());
  }

  private timeOut(attempt: Attempt, limit: number): void {
    const { execution } = this;
    const now = execution.command.engine.clock.now();
    const error = withoutStack(() => new CommandTimeoutError(execution.command.key, limit));
    error.message += ', its retry.attemptTimeout';
    const crowded = attempt.recordTimeout(now);
    if (this.goesOnAfter(attempt, error, Outcome.timeout, now)) return attempt.abort(error);
    execution.fail(error, Outcome.timeout, now, undefined, !crowded);
    attempt.abort(error);
  }
}
