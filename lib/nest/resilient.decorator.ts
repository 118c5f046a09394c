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

export interface ResilientDecorator<Fallback> {
  <T extends object, M extends AnyMethod>(
    target: T & NoInfer<CheckMethod<T, M, Fallback>>,
    name: string | symbol,
    descriptor: TypedPropertyDescriptor<M>,
  ): void;
  /** No decorator is called this way. It lets `applyDecorators` accept the one above. */
  (): void;
}

export interface ResilientDefaultsDecorator<Fallback> {
  <T>(target: { prototype: T } & NoInfer<CheckDefaultFallback<T, Fallback>>): void;
  /** No decorator is called this way. It lets `applyDecorators` accept the one above. */
  (): void;
}

/** Gives a method a timeout, a circuit breaker, a concurrency cap and, if you name one, a fallback. */
export function Resilient<const Fallback extends AnyFallback = AnyFallback>(
  options: ResilientOptions<Fallback> = {},
): ResilientDecorator<Fallback> {
  const decorate = (
    target: object,
    name: string | symbol,
    descriptor: PropertyDescriptor,
  ): void => {
    descriptor.value = declareResilient(
      target,
      String(name),
      methodOf('@Resilient', name, descriptor),
      options,
    );
  };
  return decorate as ResilientDecorator<Fallback>;
}

/** Options for every method of the class that carries `@Resilient`. */
export function ResilientDefaults<
  const Fallback extends string | DefaultFallbackFunction = string | DefaultFallbackFunction,
>(options: ResilientDefaultsOptions<Fallback>): ResilientDefaultsDecorator<Fallback> {
  return (target?: unknown) => declareDefaults(target as Type, options);
}
