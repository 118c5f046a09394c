import { Activity, OUTCOMES, Outcome } from '../counters.js';
import { logFailure } from '../stats/report-call.js';
import type { Call } from './call.js';
import { isThenable } from './operation.js';

/** Why a call cannot run a fallback for this error, if it cannot. */
function obstacleTo({ command, plan, operation }: Call, error: unknown): Activity | undefined {
  const { fallbackIf, maxConcurrentFallbacks } = plan.options;
  if (operation.fallback === undefined) return Activity.fallbackMissing;
  if (fallbackIf && !command.ask('fallbackIf', () => fallbackIf(error), true))
    return Activity.fallbackMissing;
  const isFull =
    maxConcurrentFallbacks !== false && command.runningFallbacks >= maxConcurrentFallbacks;
  return isFull ? Activity.fallbackRejected : undefined;
}

function staleValueOf({ cachePlace }: Call): { value: unknown } | undefined {
  return cachePlace?.store.stale(cachePlace.key);
}

/** Whether `recover` would give the caller a value. */
export function canRecover(call: Call, error: unknown): boolean {
  if (staleValueOf(call) !== undefined) return true;
  return call.operation.fallbackAsError === undefined && obstacleTo(call, error) === undefined;
}

/** Answers a failed call: with a stale value, else its fallback, else its error. */
export function recover(call: Call, error: unknown, outcome: Outcome, now: number): void {
  const { stats, engine } = call.command;
  const stale = staleValueOf(call);
  const obstacle = stale === undefined ? obstacleTo(call, error) : undefined;
  if (obstacle !== undefined) {
    stats.count(obstacle, now);
    if (outcome !== Outcome.cancelled)
      logFailure(call, OUTCOMES[outcome]!, 'failed with', error, now);
    return call.throw(error, outcome, false);
  }
  engine.fallbacksStarted++;
  call.scope?.markDegraded();
  const answered = stale
    ? 'is answered by a stale value after'
    : 'is answered by its fallback after';
  logFailure(call, OUTCOMES[outcome]!, answered, error, now);
  if (stale === undefined) return runFallback(call, error, outcome, now);
  stats.count(Activity.staleServed, now);
  countFallback(call, true, now);
  call.answer(stale.value, true);
}

function runFallback(call: Call, error: unknown, outcome: Outcome, now: number): void {
  const { command, operation } = call;
  let result: unknown;
  command.runningFallbacks++;
  try {
    result = operation.fallback!(call.receiver, call.args, error, call);
    if (isThenable(result)) return awaitFallback(call, result, outcome);
  } catch (thrown) {
    return endFallback(call, false, thrown, outcome, now);
  }
  endFallback(call, true, result, outcome, now);
}

/** A thenable that is not a promise may call back more than once. */
function awaitFallback(call: Call, result: PromiseLike<unknown>, outcome: Outcome): void {
  let ended = false;
  const end = (succeeded: boolean, value: unknown): void => {
    if (ended) return;
    ended = true;
    endFallback(call, succeeded, value, outcome, call.command.engine.clock.now());
  };
  result.then(
    (value) => end(true, value),
    (thrown) => end(false, thrown),
  );
}

function endFallback(
  call: Call,
  succeeded: boolean,
  result: unknown,
  outcome: Outcome,
  now: number,
): void {
  const { fallbackAsError } = call.operation;
  call.command.runningFallbacks--;
  countFallback(call, succeeded, now);
  if (succeeded && fallbackAsError === undefined) return call.answer(result, true);
  if (!succeeded) logFailure(call, 'fallback', 'failed, since its fallback threw', result, now);
  call.throw(succeeded ? fallbackAsError!(result) : result, outcome, true);
}

function countFallback({ command }: Call, succeeded: boolean, now: number): void {
  const { stats, engine, key } = command;
  stats.count(succeeded ? Activity.fallbackSuccess : Activity.fallbackFailure, now);
  if (!engine.events.heard) return;
  const outcome = succeeded ? 'fallbackSuccess' : 'fallbackFailure';
  engine.events.emit({ type: 'fallback', key, outcome });
}
