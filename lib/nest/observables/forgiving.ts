import { Observable, Subscriber, type Observer, type Operator, type Subscription } from 'rxjs';
import type { Engine } from '../../engine/index.js';

/** RxJS rethrows a subscriber's error from a timer, which would end the process. */
class ForgivingObservable<T> extends Observable<T> {
  constructor(
    source: Observable<T>,
    private readonly onListenerError: (error: unknown) => void,
  ) {
    super((subscriber) => source.subscribe(subscriber));
  }

  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    return new ForgivingObservable(super.lift(operator), this.onListenerError);
  }

  override subscribe(
    listener?: Partial<Observer<T>> | ((value: T) => void) | null,
    ...rest: unknown[]
  ): Subscription {
    if (listener instanceof Subscriber) return super.subscribe(listener);
    const [error, complete] = rest as [Observer<T>['error']?, Observer<T>['complete']?];
    const observer =
      typeof listener === 'object' && listener !== null
        ? listener
        : { next: listener, error, complete };
    return super.subscribe({
      next: (value) => this.forgive(() => observer.next?.(value)),
      error: (thrown: unknown) =>
        this.forgive(() =>
          observer.error ? observer.error(thrown) : this.onListenerError(thrown),
        ),
      complete: () => this.forgive(() => observer.complete?.()),
    });
  }

  private forgive(notify: () => unknown): void {
    try {
      const result = notify();
      if (result instanceof Promise) result.catch(this.onListenerError);
    } catch (error) {
      this.onListenerError(error);
    }
  }
}

export function forgiving<T>(source: Observable<T>, engine: Engine): Observable<T> {
  return new ForgivingObservable(source, engine.onListenerError);
}
