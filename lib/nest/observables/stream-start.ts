import { Subscriber, type Observable, type Observer } from 'rxjs';
import { Call, detached, type Attempt, type Settle } from '../../engine/index.js';

/**
 * The start of a stream, as the engine sees it: a thenable that settles, with itself, at the first
 * value, completion or error. It settles synchronously, so no value is buffered and `take(1)` can
 * stop a synchronous source.
 */
export class StreamStart extends Subscriber<unknown> {
  private hasValue: boolean = false;
  private first: unknown = undefined;
  private outlet: Observer<unknown> | undefined = undefined;
  private fulfil!: Settle;
  private fail!: Settle;

  /** @param owner What ends it before its first value: its attempt or, for a fallback, its call. */
  constructor(
    private readonly source: Observable<unknown>,
    private readonly owner: Attempt | Call,
  ) {
    super();
  }

  get isFromBody(): boolean {
    return !(this.owner instanceof Call);
  }

  // oxlint-disable-next-line unicorn/no-thenable -- being thenable is its purpose
  then(fulfil: Settle, fail: Settle): void {
    const { owner } = this;
    this.fulfil = fulfil;
    this.fail = fail;
    if (owner instanceof Call) {
      // A fallback that nobody waits for any more has nothing left to do.
      owner.stopFallback = () => {
        fulfil(this);
        this.unsubscribe();
      };
    } else {
      owner.onAbort(() => this.abort(owner));
    }
    if (!this.closed) this.source.subscribe(this);
  }

  /** This stream is the call's answer. */
  flowInto(outlet: Observer<unknown>): void {
    const { first } = this;
    this.outlet = outlet;
    this.first = undefined;
    if (this.hasValue) outlet.next(first);
    else outlet.complete();
  }

  protected override _next(value: unknown): void {
    if (this.hasValue) return this.outlet?.next(value);
    this.hasValue = true;
    this.first = value;
    this.fulfil(this);
    // The call has answered early, so nobody takes the rest.
    if (this.outlet === undefined) this.unsubscribe();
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

  /** Teardown is cleaning up, which not even `interruptOnTimeout` refuses. */
  private abort(attempt: Attempt): void {
    try {
      detached(() => this.unsubscribe());
    } finally {
      attempt.onUnsubscribed();
    }
  }
}
