import { lastValueFrom, Observable, ReplaySubject, type Operator, type Subscription } from 'rxjs';

/**
 * The answer of a method whose kind is not yet known: an Observable that can also be awaited. With
 * `startsByItself`, one that nobody uses at once is taken for a Promise, which must not be lazy;
 * the first subscriber then joins that call.
 */
export class Hybrid<T> extends Observable<T> implements PromiseLike<T> {
  private used: boolean = false;
  private promise: Promise<T> | undefined = undefined;
  private early: { replay: ReplaySubject<T>; call: Subscription } | undefined = undefined;

  constructor(calls: Observable<T>, startsByItself: boolean) {
    super((subscriber) => {
      const { early } = this;
      this.used = true;
      this.early = undefined;
      subscriber.add(early?.call);
      return (early?.replay ?? calls).subscribe(subscriber);
    });
    if (!startsByItself) return;
    void Promise.resolve().then(() => {
      if (this.used) return;
      const replay = new ReplaySubject<T>();
      this.early = { replay, call: calls.subscribe(replay) };
    });
  }

  /** Every operator comes through here. */
  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    this.used = true;
    return super.lift(operator);
  }

  // oxlint-disable-next-line unicorn/no-thenable -- being thenable is its purpose
  then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.promise ??= lastValueFrom(this, { defaultValue: undefined as T });
    return this.promise.then(onValue, onError);
  }

  catch<B>(onError: (error: unknown) => B | PromiseLike<B>): Promise<T | B> {
    return this.then(undefined, onError);
  }

  finally(onEnd: () => void): Promise<T> {
    return this.then().finally(onEnd);
  }
}
