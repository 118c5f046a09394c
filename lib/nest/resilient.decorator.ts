import type { Type } from '@nestjs/common';
import type {
  CommandOptions,
  FallbackFunction,
  SharedCommandOptions,
} from '../options/command-options.js';
import { declareDefaults, declareResilient } from './methods/declarations.js';
import type {
  AnyMethod,
  CheckDefaultFallback,
  CheckMethod,
  DefaultFallbackFunction,
} from './methods/fallback-types.js';
import { methodOf } from './methods/replace-method.js';

type AnyFallback = string | FallbackFunction | false;

export interface ResilientOptions<
  Fallback extends AnyFallback = AnyFallback,
> extends CommandOptions {
  /**
   * A method name or a function, which gets the call's arguments and then the error. `false` opts
   * out of the class's default. Default: the class's `defaultFallback`, if any.
   */
  fallback?: Fallback;
}

export interface ResilientDefaultsOptions<
  Fallback extends string | DefaultFallbackFunction = string | DefaultFallbackFunction,
> extends SharedCommandOptions {
  /** A method name or a function, which gets `(error, { key, args })`. Default: none. */
  defaultFallback?: Fallback;
}

export type ResilientDecorator<Fallback> = <T extends object, M extends AnyMethod>(
  target: T & NoInfer<CheckMethod<T, M, Fallback>>,
  name: string | symbol,
  descriptor: TypedPropertyDescriptor<M>,
) => void;

export type ResilientDefaultsDecorator<Fallback> = <
  C extends abstract new (...args: never[]) => unknown,
>(
  target: C & NoInfer<CheckDefaultFallback<InstanceType<C>, Fallback>>,
) => void;

/** Gives a method a timeout, a circuit breaker, a concurrency cap and, if you name one, a fallback. */
export function Resilient<const Fallback extends AnyFallback = false>(
  options: ResilientOptions<Fallback> = {},
): ResilientDecorator<Fallback> {
  return (target: object, name: string | symbol, descriptor: PropertyDescriptor) => {
    descriptor.value = declareResilient(
      target,
      String(name),
      methodOf('@Resilient', name, descriptor),
      options,
    );
  };
}

/** Options for every method of the class that carries `@Resilient`. */
export function ResilientDefaults<const Fallback extends string | DefaultFallbackFunction = string>(
  options: ResilientDefaultsOptions<Fallback>,
): ResilientDefaultsDecorator<Fallback> {
  return (target: unknown) => declareDefaults(target as Type, options);
}
