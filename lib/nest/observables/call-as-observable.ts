import { isObservable, map, Observable, toArray } from 'rxjs';
import { SharedWork, type Attempt, type Command, type Operation } from '../../engine/index.js';
import { asPromise } from './as-promise.js';
import { Outlet, Recording } from './outlet.js';
import { StreamStart } from './stream-start.js';

/** A stream's outcome is its first value, except that a cache replays all of it, so it needs the end. */
function outcomeOf(result: unknown, attempt: Attempt): unknown {
  if (!isObservable(result)) return result;
  if (!(attempt.execution.owner instanceof SharedWork)) return new StreamStart(result, attempt);
  return asPromise(
    result.pipe(
      toArray(),
      map((values) => new Recording(values)),
    ),
    attempt,
  );
}

/** The operation as subscriptions run it. A method makes this once, to save doing so for each call. */
export function streaming(operation: Operation): Operation {
  const { invoke, fallback, fallbackAsError, isStream } = operation;
  if (isStream) return operation;
  return operation.with({
    invoke: (receiver, args, attempt) => outcomeOf(invoke(receiver, args, attempt), attempt),
    fallback:
      fallback &&
      ((receiver, args, error, call) => {
        const result = fallback(receiver, args, error, call);
        return isObservable(result) && !fallbackAsError
          ? new StreamStart(result, call)
          : asPromise(result);
      }),
    isStream: true,
  });
}

/** Lazy, with one call for each subscription. */
export function callAsObservable(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): Observable<unknown> {
  return new Observable((subscriber) => {
    const { call } = new Outlet(subscriber, command, streaming(operation), receiver, args);
    call.start()?.run();
    return () => call.cancel();
  });
}
