import { Command, Group, Operation, type Engine, type Fallback } from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import { resolveLimits, resolveOptions } from '../../options/resolve-options.js';
import type { ProtectedMethod } from '../methods/protected-method.js';
import { asPromise } from '../observables/as-promise.js';
import { OneResult, type BatchPlan } from './batch.js';
import { callList } from './call-list.js';

/** The list method's fallback, asked for one item. */
function fallbackForOne(fallback: Fallback): Fallback {
  return async (receiver, [item], error, call) => {
    const results = await asPromise(fallback(receiver, [[item]], error, call));
    const [result] =
      Array.isArray(results) && results.length === 1 ? (results as unknown[]) : [error];
    if (result instanceof Error) throw result;
    return new OneResult(result);
  };
}

/**
 * How the calls of a `@Batched` method run. Policies belong on the list method, so their command has
 * none. A call whose remote caller ends its wait gets the list's fallback, and the batch goes on.
 */
export function singleCallsOf(
  engine: Engine,
  className: string,
  single: string,
  list: string,
  protection: ProtectedMethod | undefined,
): Pick<BatchPlan, 'command' | 'operation'> {
  const key = `${className}.${single}`;
  const fallback = protection?.operation.fallback;
  const fallbackIf = (error: unknown): boolean =>
    error instanceof ResilienceError &&
    error.key === key &&
    (protection!.command.plan.options.fallbackIf?.(error) ?? true);
  const limits = resolveLimits({});
  const options = resolveOptions(
    key,
    key,
    { timeout: false, circuitBreaker: false, bulkhead: false, fallbackIf },
    limits,
  );
  const plan = {
    options,
    timeoutIsPinned: false,
    maxWaitFollowsTimeout: false,
    isMarkedIdempotent: false,
  };
  return {
    command: new Command(engine, new Group(key, limits), plan, true),
    operation: new Operation({
      invoke: (receiver, items, attempt) =>
        callList(receiver, list, `${className}.${list}`, items, attempt),
      fallback: fallback && fallbackForOne(fallback),
    }),
  };
}
