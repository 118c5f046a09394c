import type { Type } from '@nestjs/common';
import { asPromise } from '../observables/as-promise.js';
import { resilientMethodsOf } from '../methods/declarations.js';
import { prototypesOf } from '../methods/prototypes.js';
import { standInFor } from '../methods/replace-method.js';
import { DecoratedMethod, type Method } from '../methods/runtime-slot.js';

/** A method that carries `@Batched`. Its options are checked at boot, with all the others. */
export class BatchedMethod extends DecoratedMethod {
  constructor(
    prototype: object,
    name: string,
    body: Method,
    readonly options: { readonly method?: unknown } | undefined,
  ) {
    super(prototype, name, body);
  }
}

const methodsByPrototype = new WeakMap<object, BatchedMethod[]>();

export function batchedMethodsOf(type: Type): BatchedMethod[] {
  return prototypesOf(type).flatMap((prototype) => methodsByPrototype.get(prototype) ?? []);
}

export function callList(receiver: unknown, list: string, items: unknown[]): unknown {
  return (receiver as Record<string, Method>)[list]!(items);
}

/** Results go by position, so a list of another length would give callers each other's. */
export function checkResults(results: unknown, expected: number, list: string): unknown[] {
  if (Array.isArray(results) && results.length === expected) return results;
  const got = Array.isArray(results) ? `a list of ${results.length}` : 'no list';
  throw new TypeError(
    `${list} must give one result for each argument, in order, but gave ${got} for ${expected}`,
  );
}

/** Returns the function to put in the method's place. */
export function declareBatched(
  prototype: object,
  name: string,
  present: Method,
  options: { readonly method: string },
): Method {
  const resilient = resilientMethodsOf(prototype.constructor as Type).find(
    (other) => other.prototype === prototype && other.name === name,
  );
  const method = new BatchedMethod(prototype, name, resilient?.body ?? present, options);
  methodsByPrototype.set(prototype, [...(methodsByPrototype.get(prototype) ?? []), method]);

  const standIn = standInFor(method, 'is not batched', async function (item) {
    const results = await asPromise(callList(this, options.method, [item]));
    const [result] = checkResults(results, 1, options.method);
    if (result instanceof Error) throw result;
    return result;
  });
  if (resilient === undefined) return standIn;
  // Batching never runs what it wraps, so it goes inside `@Resilient` whichever was written first.
  resilient.body = standIn;
  return present;
}
