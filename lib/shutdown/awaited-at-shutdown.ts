import { defer, tap, type Observable } from 'rxjs';
import type { Engine } from '../engine/index.js';

/** Shutdown waits for a message's handler until its first reply. After that it is an open stream. */
export function awaitedAtShutdown<T>(engine: Engine, handling: Observable<T>): Observable<T> {
  return defer(() => {
    const inFlight = engine.countInFlight();
    let isAwaited = true;
    const leave = (): void => {
      if (isAwaited) inFlight.count--;
      isAwaited = false;
    };
    return handling.pipe(tap({ next: leave, finalize: leave }));
  });
}
