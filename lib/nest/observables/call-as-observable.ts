import { AsyncResource } from 'node:async_hooks';
import { isObservable, map, Observable, toArray, type Observer, type Subscriber } from 'rxjs';
import type { Command } from '../../engine/command.js';
import { createCall } from '../../engine/create-call.js';
import type { Operation, WorkingAttempt } from '../../engine/operation.js';
import { asPromise } from './as-promise.js';
import { Opening, Verdict } from './opening.js';

/** What follows the protected source belongs to the subscriber, not to the call. */
function inSubscribersContext(subscriber: Subscriber<unknown>): Observer<unknown> {
  const context = new AsyncResource('ResilientSubscriber');
  return {
    next: (value) => context.runInAsyncScope(() => subscriber.next(value)),
    error: (error: unknown) => context.runInAsyncScope(() => subscriber.error(error)),
    complete: () => context.runInAsyncScope(() => subscriber.complete()),
  };
}

function streaming(
  operation: Operation,
  subscriber: Subscriber<unknown>,
  isCached: boolean,
): Operation {
  const { invoke, fallback, fallbackAsError, overrides } = operation;
  const open = (result: unknown, attempt: WorkingAttempt | undefined): unknown => {
    if (!isObservable(result)) return result;
    if (attempt === undefined)
      return fallbackAsError ? asPromise(result) : new Opening(result, subscriber, undefined);
    // A cache replays all of a stream, so its verdict is the stream's end.
    if (isCached) return asPromise(result.pipe(toArray(), map(Verdict.replaying)), attempt);
    return new Opening(result, subscriber, attempt);
  };
  return {
    invoke: (receiver, args, attempt) => open(invoke(receiver, args, attempt), attempt),
    fallback:
      fallback && ((receiver, args, error) => open(fallback(receiver, args, error), undefined)),
    fallbackAsError,
    cacheSpace: isCached ? `${operation.cacheSpace} stream` : operation.cacheSpace,
    overrides,
  };
}

/** Lazy, with one call for each subscription. */
export function callAsObservable(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): Observable<unknown> {
  return new Observable((subscriber) => {
    const outlet = inSubscribersContext(subscriber);
    const emit = (result: unknown): void => {
      if (result instanceof Verdict) return result.flowInto(outlet);
      if (isObservable(result)) return subscriber.add(result.subscribe(outlet));
      outlet.next(result);
      outlet.complete();
    };
    const streamed = streaming(operation, subscriber, command.plan.options.cache !== false);
    const call = createCall(command, streamed, receiver, args, emit, outlet.error);
    call.start();
    return () => call.cancel(undefined, undefined);
  });
}
