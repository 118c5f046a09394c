import { ResilienceError } from '../../errors.js';
import type { Call } from '../call/call.js';
import type { Command } from '../command.js';
import { Outcome, OUTCOMES } from '../counters.js';
import { causeOf } from '../errors/cause.js';
import { answeredStatusOf } from '../errors/classify.js';
import { describeError, errorClassOf } from '../errors/describe-error.js';

/** Reading a user's error can throw. */
function safeCauseOf(command: Command, error: unknown): string | undefined {
  return command.ask('the error', () => causeOf(error), undefined);
}

/** Puts a call's outcome into the counts, the trace and the events. `ran` is NaN if no body ran for it. */
export function reportCall(
  call: Call,
  outcome: Outcome,
  error: unknown,
  now: number,
  ran: number,
): void {
  const { command } = call;
  if (command.isInternal) return;
  const duration = now - call.startedAt;
  const failed = outcome !== Outcome.success && outcome !== Outcome.cacheHit;
  command.stats.recordCall(outcome, now, duration, ran);
  if (outcome === Outcome.failure || outcome === Outcome.timeout)
    command.stats.recordError(errorClassOf(error), safeCauseOf(command, error), now);
  else if (outcome === Outcome.ignored) reportClientError(call, error, now);

  const { events } = command.engine;
  if (call.trace === undefined && !events.heard) return;
  const errorClass = failed ? errorClassOf(error) : undefined;
  call.trace?.verdict(OUTCOMES[outcome]!, errorClass);
  if (!events.heard) return;
  events.emit({
    type: 'call',
    key: command.key,
    outcome: OUTCOMES[outcome]!,
    duration,
    attempts: outcome === Outcome.cacheHit ? 0 : (call.work?.attempts ?? 0),
    errorClass,
    cause: failed ? safeCauseOf(command, error) : undefined,
  });
}

/** A dependency's 4xx opens no circuit, but must be seen: an expired credential gives nothing else. */
function reportClientError(call: Call, error: unknown, now: number): void {
  const { command } = call;
  const status = command.ask('the error', () => answeredStatusOf(error), undefined);
  if (status === undefined || status < 400) return;
  command.stats.recordError(errorClassOf(error), String(status), now);
  if (command.log.allows(`status ${status}`, now)) {
    const line = `${command.key} failed with status ${status} from its dependency, which no circuit counts`;
    command.log.write(`status ${status}`, 'warn', line);
  }
}

/** Logs one line on each topic in ten seconds: the command, what happened, the error and its cause. */
export function logFailure(
  { command }: Call,
  topic: string,
  what: string,
  error: unknown,
  now: number,
): void {
  // What an internal command only passes on has been logged where it came from.
  if (command.isInternal && !(error instanceof ResilienceError && error.key === command.key))
    return;
  if (!command.log.allows(topic, now)) return;
  // Our own errors name their cause in their message.
  const cause = error instanceof ResilienceError ? undefined : safeCauseOf(command, error);
  const described = command.ask('the error', () => describeError(error), errorClassOf(error));
  const line = cause === undefined ? described : described.replace(/$/m, ` (${cause})`);
  command.log.write(topic, 'warn', `${command.key} ${what} ${line}`);
}
