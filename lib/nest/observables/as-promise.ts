import { isObservable, lastValueFrom, Observable, takeUntil } from 'rxjs';
import type { WorkingAttempt } from '../../engine/index.js';

/** Where a Promise is owed, an Observable gives its last value, as it would from a Nest handler. */
export function asPromise(
  result: unknown,
  attempt?: Pick<WorkingAttempt, 'interruption'>,
): unknown {
  if (!isObservable(result)) return result;
  const aborted = new Observable<void>((subscriber) =>
    attempt?.interruption.onAbort(() => subscriber.next()),
  );
  return lastValueFrom(result.pipe(takeUntil(aborted)), { defaultValue: undefined });
}
