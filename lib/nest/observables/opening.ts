import { Observable, type Observer, type Subscriber } from 'rxjs';
import type { Settle, WorkingAttempt } from '../../engine/operation.js';
import { detached } from '../../engine/scope.js';

/**
 * The start of a stream, as the engine sees it: a thenable that settles with the first value,
 * completion or error. It settles synchronously, so no value is buffered and `take(1)` can stop a
 * synchronous source.
 */
export class Opening {
  private first: { value: unknown } | undefined = undefined;
  private outlet: Observer<unknown> | undefined = undefined;

  constructor(
    private readonly source: Observable<unknown>,
    private readonly subscriber: Subscriber<unknown>,
    /** Absent for a fallback. */
    private readonly attempt: WorkingAttempt | undefined,
  ) {}

  // oxlint-disable-next-line unicorn/no-thenable -- being thenable is its purpose
  then(fulfil: (verdict: Verdict) => void, fail: Settle): void {
    const { attempt } = this;
    const verdict = new Verdict((outlet) => this.flowInto(outlet));
    new Observable((upstream: Subscriber<unknown>) => {
      this.subscriber.add(upstream);
      if (attempt === undefined) {
        // A fallback that nobody waits for any more has nothing left to do.
        upstream.add(() => this.subscriber.closed && fulfil(verdict));
      } else {
        attempt.interruption.onAbort(() => {
          try {
            detached(() => upstream.unsubscribe());
          } finally {
            attempt.stopped();
          }
        });
      }
      return upstream.closed ? undefined : this.source.subscribe(upstream);
    }).subscribe({
      next: (value) => {
        if (this.first !== undefined) return this.outlet?.next(value);
        this.first = { value };
        fulfil(verdict);
      },
      error: (error: unknown) =>
        this.first === undefined ? fail(error) : this.outlet?.error(error),
      complete: () => (this.first === undefined ? fulfil(verdict) : this.outlet?.complete()),
    });
  }

  private flowInto(outlet: Observer<unknown>): void {
    this.outlet = outlet;
    if (this.first === undefined) outlet.complete();
    else outlet.next(this.first.value);
  }
}

/** A result that stands for a whole stream. */
export class Verdict {
  constructor(readonly flowInto: (outlet: Observer<unknown>) => void) {}

  static replaying(this: void, values: readonly unknown[]): Verdict {
    return new Verdict((outlet) => {
      for (const value of values) outlet.next(value);
      outlet.complete();
    });
  }
}
