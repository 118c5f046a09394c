import { lastValueFrom, Observable, type Operator } from 'rxjs';

/** The answer of a method whose kind is not known: an Observable that can also be awaited. */
export class Hybrid<T> extends Observable<T> implements PromiseLike<T> {
  /** Someone has piped it or subscribed to it. */
  isUsed: boolean = false;
  private promise: Promise<T> | undefined = undefined;

  constructor(calls: Observable<T>) {
    super((subscriber) => {
      this.isUsed = true;
      return calls.subscribe(subscriber);
    });
  }

  /** Every operator comes through here. */
  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    this.isUsed = true;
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
