import type { Command } from '../command.js';
import { Activity, OUTCOMES, type Outcome } from '../counters.js';
import { describeError } from '../errors/describe-error.js';
import { isThenable, type Fallback, type Operation } from './operation.js';
import { scopes, type Scope } from '../context/scope.js';
import type { Plan } from '../settings.js';

export interface FailedCall {
  readonly command: Command;
  readonly plan: Plan;
  readonly operation: Operation;
  readonly receiver: unknown;
  readonly args: unknown[];
  readonly scope: Scope | undefined;
  staleValue(): { value: unknown } | undefined;
  answer(value: unknown, byFallback: boolean): void;
  throw(error: unknown, outcome: Outcome, byFallback: boolean): void;
}

/** Answers a failed call: with a stale value, else its fallback, else its error. */
export function recover(call: FailedCall, error: unknown, outcome: Outcome, now: number): void {
  const { command } = call;
  const { fallbackIf, maxConcurrentFallbacks } = call.plan.options;
  const { fallback } = call.operation;

  const stale = call.staleValue();
  if (stale !== undefined) {
    command.stats.count(Activity.staleServed, now);
    absorb(call, error, outcome, now, 'a stale value');
    countFallback(command, Activity.fallbackSuccess, now);
    call.answer(stale.value, true);
  } else if (
    fallback === undefined ||
    (fallbackIf && !command.ask('fallbackIf', () => fallbackIf(error), true))
  ) {
    command.stats.count(Activity.fallbackMissing, now);
    call.throw(error, outcome, false);
  } else if (
    maxConcurrentFallbacks !== false &&
    command.runningFallbacks >= maxConcurrentFallbacks
  ) {
    command.stats.count(Activity.fallbackRejected, now);
    call.throw(error, outcome, false);
  } else {
    absorb(call, error, outcome, now, 'its fallback');
    runFallback(call, fallback, error, outcome, now);
  }
}

function absorb(call: FailedCall, error: unknown, outcome: Outcome, now: number, by: string): void {
  const { engine, log, key } = call.command;
  const topic = OUTCOMES[outcome]!;
  engine.fallbacksStarted++;
  (call.scope ?? scopes.getStore())?.markDegraded();
  if (log.allows(topic, now))
    log.write(topic, 'warn', `${key} is answered by ${by} after ${describeError(error)}`);
}

function runFallback(
  call: FailedCall,
  fallback: Fallback,
  error: unknown,
  outcome: Outcome,
  now: number,
): void {
  const { command } = call;
  let settled = false;
  const settle = (counter: FallbackResult, result: unknown, at: number): void => {
    if (settled) return;
    settled = true;
    command.runningFallbacks--;
    countFallback(command, counter, at);
    const { fallbackAsError } = call.operation;
    if (counter === Activity.fallbackFailure) call.throw(result, outcome, true);
    else if (fallbackAsError === undefined) call.answer(result, true);
    else call.throw(fallbackAsError(result), outcome, true);
  };

  command.runningFallbacks++;
  let result: unknown;
  try {
    result = fallback(call.receiver, call.args, error);
    if (isThenable(result)) {
      const { clock } = command.engine;
      return void result.then(
        (value) => settle(Activity.fallbackSuccess, value, clock.now()),
        (thrown) => settle(Activity.fallbackFailure, thrown, clock.now()),
      );
    }
  } catch (thrown) {
    return settle(Activity.fallbackFailure, thrown, now);
  }
  settle(Activity.fallbackSuccess, result, now);
}

type FallbackResult = Activity.fallbackSuccess | Activity.fallbackFailure;

function countFallback(
  { stats, engine, key }: Command,
  counter: FallbackResult,
  now: number,
): void {
  stats.count(counter, now);
  if (!engine.events.heard) return;
  const outcome = counter === Activity.fallbackSuccess ? 'fallbackSuccess' : 'fallbackFailure';
  engine.events.emit({ type: 'fallback', key, outcome });
}
