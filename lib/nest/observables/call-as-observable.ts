import { AsyncResource, executionAsyncId } from 'node:async_hooks';
import { isObservable, map, Observable, toArray, type Observer, type Subscriber } from 'rxjs';
import {
  createCall,
  SharedRun,
  type Command,
  type Operation,
  type WorkingAttempt,
} from '../../engine/index.js';
import { asPromise } from './as-promise.js';
import { Opening } from './opening.js';

/** All the values of a stream, as a cache keeps them. */
class Recording {
  constructor(readonly values: readonly unknown[]) {}
}

/** What follows the protected source belongs to the subscriber, so it runs in their context. */
class Outlet implements Observer<unknown> {
  private readonly context = new AsyncResource('ResilientSubscriber', executionAsyncId());

  constructor(private readonly subscriber: Subscriber<unknown>) {}

  next(value: unknown): void {
    this.context.runInAsyncScope(() => this.subscriber.next(value));
  }

  error(error: unknown): void {
    this.context.runInAsyncScope(() => this.subscriber.error(error));
  }

  complete(): void {
    if (!this.subscriber.closed) this.context.runInAsyncScope(() => this.subscriber.complete());
  }

  emit(result: unknown): void {
    if (result instanceof Opening) return result.flowInto(this);
    if (isObservable(result)) return this.subscriber.add(result.subscribe(this));
    for (const value of result instanceof Recording ? result.values : [result]) this.next(value);
    this.complete();
  }
}

function streaming(operation: Operation, subscriber: Subscriber<unknown>): Operation {
  const { invoke, fallback, fallbackAsError, cacheSpace, overrides } = operation;
  const open = (result: unknown, attempt: WorkingAttempt | undefined): unknown => {
    if (!isObservable(result)) return result;
    if (attempt === undefined && fallbackAsError) return asPromise(result);
    if (!(attempt?.series instanceof SharedRun)) return new Opening(result, subscriber, attempt);
    // A cache replays all of a stream, so its verdict is the stream's end.
    return asPromise(
      result.pipe(
        toArray(),
        map((values) => new Recording(values)),
      ),
      attempt,
    );
  };
  return {
    invoke: (receiver, args, attempt) => open(invoke(receiver, args, attempt), attempt),
    fallback:
      fallback && ((receiver, args, error) => open(fallback(receiver, args, error), undefined)),
    fallbackAsError,
    cacheSpace,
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
    const outlet = new Outlet(subscriber);
    const streamed = streaming(operation, subscriber);
    const call = createCall(
      command,
      streamed,
      receiver,
      args,
      (result) => outlet.emit(result),
      (error) => outlet.error(error),
    );
    call.start();
    return () => call.cancel(undefined, undefined);
  });
}
