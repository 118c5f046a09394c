import type { Timer } from '../clock.js';
import { Outcome } from '../counters.js';
import type { Attempt } from './attempt.js';
import type { Call } from './call.js';

/** The calls that one attempt's body has made. They stand alone, but may answer early for its sake. */
export class NestedCalls {
  private readonly waiting = new Set<Call>();
  private timer: Timer | undefined = undefined;
  private errors: WeakMap<object, Outcome> | undefined = undefined;

  constructor(private readonly parent: Attempt) {}

  add(call: Call): void {
    const { command, execution, aborted } = this.parent;
    this.waiting.add(call);
    if (this.timer === undefined && !aborted) this.setTimer(call.startedAt);
    if (call.timeout <= execution.timeout || call.timeout === Infinity) return;
    call.command.warnOnce(
      command.key,
      () =>
        `${call.command.key} has a timeout of ${call.timeout} ms but runs inside ${command.key}, whose timeout is ${execution.timeout} ms`,
    );
  }

  remove(call: Call): void {
    this.waiting.delete(call);
  }

  stopTimer(): void {
    this.timer?.cancel();
  }

  /** Returns whether any answered. Calls that the fallbacks make meanwhile are too young to. */
  answerEarly(now: number): boolean {
    return [...this.waiting].filter((call) => call.answerEarly(now)).length > 0;
  }

  noteError(error: unknown, outcome: Outcome): void {
    if (outcome === Outcome.failure || outcome === Outcome.timeout) return;
    if (typeof error === 'object' && error !== null)
      (this.errors ??= new WeakMap()).set(error, outcome);
  }

  /** The outcome of the nested call that threw this error, unless that counted as a failure. */
  outcomeOf(error: unknown): Outcome | undefined {
    return this.errors?.get(error as object);
  }

  /** Fires a twentieth of the timeout (5 to 100 ms) before the parent's time is up. */
  private setTimer(now: number): void {
    const { execution } = this.parent;
    const { clock, watchdog } = execution.command.engine;
    const margin = Math.min(Math.max(execution.timeout / 20, 5), 100);
    const timeLeft = (at: number): number =>
      Math.min(execution.deadline, execution.owner.callerDeadline(at)) - margin - at;
    const left = timeLeft(now);
    if (left <= 0 || left === Infinity) return;
    const onTime = (): void => {
      const later = clock.now();
      // A stall, or a caller who joined shared work, may have moved the deadline.
      if (timeLeft(later) > margin) this.setTimer(later);
      else execution.answerNestedEarly(later);
    };
    this.timer = watchdog.setDeadline(onTime, left, now);
  }
}
