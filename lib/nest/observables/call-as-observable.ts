import { isObservable, map, Observable, toArray, type Subscriber } from 'rxjs';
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

function streaming(operation: Operation, subscriber: Subscriber<unknown>): Operation {
  const { invoke, fallback, fallbackAsError } = operation;
  const fallbackOutcomeOf = (result: unknown): unknown =>
    isObservable(result) && !fallbackAsError
      ? new StreamStart(result, subscriber)
      : asPromise(result);
  return operation.asStream(
    (receiver, args, attempt) => outcomeOf(invoke(receiver, args, attempt), attempt),
    fallback && ((receiver, args, error) => fallbackOutcomeOf(fallback(receiver, args, error))),
  );
}

/** Lazy, with one call for each subscription. */
export function callAsObservable(
  command: Command,
  operation: Operation,
  receiver: unknown,
  args: unknown[],
): Observable<unknown> {
  return new Observable((subscriber) => {
    const { call } = new Outlet(
      subscriber,
      command,
      streaming(operation, subscriber),
      receiver,
      args,
    );
    call.start()?.run();
    return () => call.cancel();
  });
}
