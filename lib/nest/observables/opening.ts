import { Subscriber, type Observable, type Observer } from 'rxjs';
import { detached, type Settle, type WorkingAttempt } from '../../engine/index.js';

/**
 * The start of a stream, as the engine sees it: a thenable that settles, with itself, at the first
 * value, completion or error. It settles synchronously, so no value is buffered and `take(1)` can
 * stop a synchronous source.
 */
export class Opening extends Subscriber<unknown> {
  private hasValue: boolean = false;
  private first: unknown = undefined;
  private outlet: Observer<unknown> | undefined = undefined;
  private fulfil!: Settle;
  private fail!: Settle;

  constructor(
    private readonly source: Observable<unknown>,
    private readonly downstream: Subscriber<unknown>,
    /** Absent for a fallback. */
    private readonly attempt: WorkingAttempt | undefined,
  ) {
    super();
  }

  // oxlint-disable-next-line unicorn/no-thenable -- being thenable is its purpose
  then(fulfil: Settle, fail: Settle): void {
    const { attempt, downstream } = this;
    this.fulfil = fulfil;
    this.fail = fail;
    // A fallback that nobody waits for any more has nothing left to do.
    if (attempt === undefined) this.add(() => downstream.closed && fulfil(this));
    else attempt.interruption.onAbort(() => this.abort(attempt));
    downstream.add(this);
    if (!this.closed) this.source.subscribe(this);
  }

  /** This stream is the call's answer. */
  flowInto(outlet: Observer<unknown>): void {
    this.outlet = outlet;
    if (this.hasValue) outlet.next(this.first);
    else outlet.complete();
    this.first = undefined;
  }

  override unsubscribe(): void {
    try {
      super.unsubscribe();
    } finally {
      if (this.hasValue) this.attempt?.endStream();
    }
  }

  protected override _next(value: unknown): void {
    if (this.hasValue) return this.outlet?.next(value);
    this.hasValue = true;
    this.first = value;
    this.attempt?.beginStream();
    this.fulfil(this);
  }

  protected override _error(error: unknown): void {
    if (this.hasValue) this.outlet?.error(error);
    else this.fail(error);
    this.unsubscribe();
  }

  protected override _complete(): void {
    if (this.hasValue) this.outlet?.complete();
    else this.fulfil(this);
    this.unsubscribe();
  }

  private abort(attempt: WorkingAttempt): void {
    try {
      detached(() => this.unsubscribe());
    } finally {
      attempt.stopped();
    }
  }
}
