import type { Observable } from 'rxjs';
import type { Duration, Numeric } from '../../options/schema-parts.js';
import type { AnyMethod } from '../methods/fallback-types.js';
import { methodOf } from '../methods/replace-method.js';
import { declareBatched } from './batched-method.js';

export interface BatchedOptions<Name extends string = string> {
  /** The method of this class that takes a list of arguments and gives their results in order. */
  method: Name;
  /**
   * How long a batch waits for more calls after its first. `0` gathers the calls of one turn of
   * the event loop. Default: 0, or 10 ms with `scope: 'app'`.
   */
  window?: Duration;
  /** A batch of this many calls leaves at once. Default: no limit. */
  maxSize?: Numeric;
  /** Whose calls may share a batch. Default: `'request'`. */
  scope?: 'request' | 'app';
}

type Results<Value> = readonly (Value | Error)[];

type ListMethod<M extends AnyMethod> = (
  list: Parameters<M>[0][],
) => PromiseLike<Results<Awaited<ReturnType<M>>>> | Observable<Results<Awaited<ReturnType<M>>>>;

/** `unknown` when all is well. Otherwise the compiler shows the sentence. */
type CheckBatched<T, M extends AnyMethod, Name extends string> = [
  Parameters<M>['length'],
  ReturnType<M>,
] extends [0 | 1, PromiseLike<unknown>]
  ? string extends Name
    ? unknown
    : (T & Record<string, unknown>)[Name] extends ListMethod<M>
      ? unknown
      : Record<
          `${Name} must be a method that takes a list of these arguments and gives a list of these results`,
          never
        >
  : Record<'A @Batched method must take one argument and return a Promise', never>;

export type BatchedDecorator<Name extends string> = <T extends object, M extends AnyMethod>(
  target: T & NoInfer<CheckBatched<T, M, Name>>,
  name: string | symbol,
  descriptor: TypedPropertyDescriptor<M>,
) => void;

/** Turns many calls of this method into one call of a list method. Its own body is never run. */
export function Batched<const Name extends string>(
  options: BatchedOptions<Name>,
): BatchedDecorator<Name> {
  return (target: object, name: string | symbol, descriptor: PropertyDescriptor) => {
    const body = methodOf('@Batched', name, descriptor);
    descriptor.value = declareBatched(target, String(name), body, options);
  };
}
