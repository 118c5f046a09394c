import { findCachePlace } from './cache-place.js';
import { CachedCall } from './cached-call.js';
import type { Call } from './call.js';
import type { Command } from '../command.js';
import { Execution } from './execution.js';
import type { Operation, Settle } from './operation.js';

/** The one way into the engine. Once started, the call settles exactly once, perhaps at once. */
export function createCall(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
  resolve: Settle,
  reject: Settle,
): Call {
  const { cache } = command.plan.options;
  const place =
    cache === false ? undefined : findCachePlace(command, cache, operation, receiver, args);
  return place === undefined
    ? new Execution(command, operation, receiver, args, resolve, reject)
    : new CachedCall(command, operation, receiver, args, resolve, reject, place);
}

export function callAsPromise(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): Promise<unknown> {
  let resolve!: Settle;
  let reject!: Settle;
  const promise = new Promise((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  createCall(command, operation, receiver, args, resolve, reject).prepare()?.run();
  return promise;
}
