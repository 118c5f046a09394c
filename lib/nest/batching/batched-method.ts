import type { Type } from '@nestjs/common';
import { resilientMethodsOf } from '../methods/declarations.js';
import { BATCHED } from '../methods/handler-traits.js';
import { prototypesOf } from '../methods/prototypes.js';
import { standInFor } from '../methods/replace-method.js';
import { DecoratedMethod, type Method } from '../methods/runtime-slot.js';
import { callList } from './call-list.js';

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
  Reflect.defineMetadata(BATCHED, true, prototype, name);

  const standIn = standInFor(method, 'is not batched', async function (item) {
    const [result] = await callList(this, options.method, options.method, [item]);
    if (result instanceof Error) throw result;
    return result;
  });
  if (resilient === undefined) return standIn;
  // Batching never runs what it wraps, so it goes inside `@Resilient` whichever was written first.
  resilient.body = standIn;
  return present;
}
