import type { Type } from '@nestjs/common';
import { prototypesOf } from './prototypes.js';
import { standInFor } from './replace-method.js';
import { DecoratedMethod, type Method } from './runtime-slot.js';

/** A method that carries `@Resilient`. Its options are checked at boot, with all the others. */
export class ResilientMethod extends DecoratedMethod {
  constructor(
    prototype: object,
    name: string,
    body: Method,
    readonly options: unknown,
  ) {
    super(prototype, name, body);
  }
}

const methodsByPrototype = new WeakMap<object, Map<string, ResilientMethod>>();
const defaultsByPrototype = new WeakMap<object, unknown>();

/** Returns the function to put in the method's place. */
export function declareResilient(
  prototype: object,
  name: string,
  body: Method,
  options: unknown,
): Method {
  const methods = methodsByPrototype.get(prototype) ?? new Map<string, ResilientMethod>();
  if (methods.has(name))
    throw new TypeError(`${prototype.constructor.name}.${name} carries @Resilient twice`);
  const method = new ResilientMethod(prototype, name, body, options);
  methodsByPrototype.set(prototype, methods.set(name, method));
  return standInFor(method, 'runs unprotected');
}

export function declareDefaults(type: Type, options: unknown): void {
  defaultsByPrototype.set(type.prototype as object, options);
}

/** The `@Resilient` methods that a class has or inherits, without those that it overrides. */
export function resilientMethodsOf(type: Type): ResilientMethod[] {
  const chain = prototypesOf(type);
  return chain.flatMap((prototype, depth) =>
    [...(methodsByPrototype.get(prototype)?.values() ?? [])].filter(
      ({ name }) => !chain.slice(0, depth).some((derived) => Object.hasOwn(derived, name)),
    ),
  );
}

/** The options of each `@ResilientDefaults` on a class and its bases, the base's first. */
export function defaultsOf(type: Type): unknown[] {
  return prototypesOf(type)
    .filter((prototype) => defaultsByPrototype.has(prototype))
    .map((prototype) => defaultsByPrototype.get(prototype))
    .toReversed();
}
