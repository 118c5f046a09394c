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
let hasClassDefault = false;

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
  hasClassDefault ||= Boolean((options as { defaultFallback?: unknown } | null)?.defaultFallback);
}

/** Whether any class that is loaded has a `defaultFallback`. A factory may yet provide it. */
export function anyClassHasDefault(): boolean {
  return hasClassDefault;
}

function declaredMethodsOf(type: Type): ResilientMethod[] {
  return prototypesOf(type).flatMap((prototype) => [
    ...(methodsByPrototype.get(prototype)?.values() ?? []),
  ]);
}

function isOverridden({ prototype, name }: ResilientMethod, type: Type): boolean {
  return prototypesOf(type).find((holder) => Object.hasOwn(holder, name)) !== prototype;
}

/** The `@Resilient` methods that a class has or inherits, without those that it overrides. */
export function resilientMethodsOf(type: Type): ResilientMethod[] {
  return declaredMethodsOf(type).filter((method) => !isOverridden(method, type));
}

export function overriddenMethodsOf(type: Type): ResilientMethod[] {
  return declaredMethodsOf(type).filter((method) => isOverridden(method, type));
}

/** The options of each `@ResilientDefaults` on a class and its bases, the base's first. */
export function defaultsOf(type: Type): unknown[] {
  return prototypesOf(type)
    .filter((prototype) => defaultsByPrototype.has(prototype))
    .map((prototype) => defaultsByPrototype.get(prototype))
    .toReversed();
}
