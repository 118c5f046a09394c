import type { Fallback } from '../../engine/index.js';
import type { FlatOptions } from '../../options/flat-options.js';
import { noteClassDefault } from './class-default-values.js';
import type { MethodDescription } from './describe-method.js';
import type { Method } from './runtime-slot.js';

type Reference = string | Method;

export interface FallbackChoice {
  readonly fallback: Fallback;
  /** The method of the same class that it calls, if it was given by name. */
  readonly methodName: string | undefined;
  readonly isClassDefault: boolean;
}

function choice(
  reference: Reference,
  isClassDefault: boolean,
  argumentsFor: (args: unknown[], error: unknown) => unknown[],
): FallbackChoice {
  const methodName = typeof reference === 'string' ? reference : undefined;
  const fallback: Fallback = (receiver, args, error) => {
    const target =
      typeof reference === 'string' ? (receiver as Record<string, Method>)[reference]! : reference;
    if (typeof target !== 'function')
      throw new TypeError(`The fallback "${methodName}" is not a method`, { cause: error });
    const result = target.apply(receiver, argumentsFor(args, error));
    return isClassDefault ? noteClassDefault(result) : result;
  };
  return { fallback, methodName, isClassDefault };
}

/** `length` stops at the first parameter with a default value; the compiler's metadata does not. */
export function declaredCount(prototype: object, name: string, body: { length: number }): number {
  const types = Reflect.getMetadata('design:paramtypes', prototype, name) as unknown[] | undefined;
  return Math.max(types?.length ?? 0, body.length);
}

/** The error must land in the same place however many arguments the caller passed. */
export function argumentsThenError(args: unknown[], count: number, error: unknown): unknown[] {
  const padded: unknown[] = [];
  for (let index = 0; index < count; index++) padded.push(args[index]);
  padded.push(error);
  return padded;
}

export function chooseFallback(
  { method, key, source, adaptation }: MethodDescription,
  keyed: FlatOptions,
): FallbackChoice | undefined {
  const own = (keyed.fallback ?? source.own.fallback) as Reference | false | undefined;
  if (own === false) return undefined;
  if (own !== undefined) {
    const count = declaredCount(method.prototype, method.name, method.body);
    return choice(own, false, (args, error) => argumentsThenError(args, count, error));
  }
  if (adaptation?.fallback)
    return { fallback: adaptation.fallback, methodName: undefined, isClassDefault: false };
  const byDefault = source.inherited.defaultFallback as Reference | false | undefined;
  // The default fallback may itself be protected; it is not its own fallback.
  if (!byDefault || byDefault === method.name) return undefined;
  return choice(byDefault, true, (args, error) => [error, { key, args }]);
}
