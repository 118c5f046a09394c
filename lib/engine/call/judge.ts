import { ResilienceError } from '../../errors.js';
import { isCallersFault, isRefusal } from '../errors/classify.js';
import type { Command } from '../command.js';
import { Outcome } from '../counters.js';
import type { ErrorLabel } from '../context/interruption.js';
import type { EffectiveOptions } from '../settings.js';

/** What an error from a body means for its command. */
export function judge(
  command: Command,
  { ignoreErrors, isFailure }: EffectiveOptions,
  error: unknown,
  label: ErrorLabel | undefined,
): Outcome.ignored | Outcome.rejected | Outcome.failure {
  for (const ignored of ignoreErrors) if (error instanceof ignored) return Outcome.ignored;
  const callersFault =
    label === 'ignored' || command.ask('the error', () => isCallersFault(error), false);
  if (!callersFault && (label === 'refusal' || isRefusal(error))) return Outcome.rejected;
  const failed = isFailure
    ? command.ask('isFailure', () => isFailure(error), !callersFault)
    : !callersFault;
  return failed ? Outcome.failure : Outcome.ignored;
}

/**
 * A refusal that comes out of a body says that some inner work did not begin. To the body's own
 * caller that would promise too much: the body ran, and may have written.
 */
export function markStarted(error: unknown, key: string, attempts: number): void {
  if (!(error instanceof ResilienceError) || error.started) return;
  if (error.key !== key || attempts > 1 || isRefusal(error)) Reflect.set(error, 'started', true);
}
