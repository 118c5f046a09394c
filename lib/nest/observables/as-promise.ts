import { isObservable, lastValueFrom, Observable, takeUntil } from 'rxjs';
import type { Attempt } from '../../engine/index.js';

/**
 * Where a Promise is expected, an Observable gives its last value, as it would from a Nest handler.
 * The attempt's abort unsubscribes it.
 */
export function asPromise(result: unknown, attempt?: Attempt): unknown {
  if (!isObservable(result)) return result;
  const aborted = new Observable<never>((subscriber) =>
    attempt?.onAbort((reason) => subscriber.error(reason)),
  );
  return lastValueFrom(result.pipe(takeUntil(aborted)), { defaultValue: undefined });
}
