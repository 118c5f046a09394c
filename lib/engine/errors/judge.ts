import { CallCancelledError } from '../../errors.js';
import type { Command } from '../command.js';
import { Outcome } from '../counters.js';
import type { EffectiveOptions } from '../settings.js';
import { isCallersFault, isRefusal } from './classify.js';

/**
 * What an error from a body means for its command. A nested call's refusal is `rejected` here too,
 * since it says nothing of this command's health.
 * @param nested The outcome of the nested call that threw the error, unless that was a failure.
 */
export function judge(
  command: Command,
  { ignoreErrors, isFailure }: EffectiveOptions,
  error: unknown,
  nested: Outcome | undefined,
): Outcome.ignored | Outcome.rejected | Outcome.failure {
  for (const ignored of ignoreErrors) if (error instanceof ignored) return Outcome.ignored;
  const callersFault =
    nested === Outcome.ignored || command.ask('the error', () => isCallersFault(error), false);
  const refused = nested !== undefined || isRefusal(error) || error instanceof CallCancelledError;
  if (refused && !callersFault) return Outcome.rejected;
  const failed = isFailure
    ? command.ask('isFailure', () => isFailure(error), !callersFault)
    : !callersFault;
  return failed ? Outcome.failure : Outcome.ignored;
}
