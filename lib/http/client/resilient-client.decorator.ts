import type { Type } from '@nestjs/common';
import { METHOD_METADATA } from '@nestjs/common/constants.js';
import { declareResilient, resilientMethodsOf } from '../../nest/methods/declarations.js';
import type { AnyMethod, CheckMethod } from '../../nest/methods/fallback-types.js';
import { prototypesOf } from '../../nest/methods/prototypes.js';
import type { Method } from '../../nest/methods/runtime-slot.js';
import type { ResilientClientOptions } from './client-options.js';

const CLIENT_OPTIONS = Symbol('nestjs-breakwater client');

type Failed<Check> = unknown extends Check ? never : Check;

type Mismatches<
  Client,
  Fallback,
  Name = keyof Client & keyof Fallback,
> = Name extends keyof Client & string
  ? Client[Name] extends AnyMethod
    ? Failed<CheckMethod<Fallback, Client[Name], Name>>
    : never
  : never;

type CheckFallback<Client, Fallback> = [Mismatches<Client, Fallback>] extends [never]
  ? unknown
  : Mismatches<Client, Fallback>;

export type ResilientClientDecorator<Fallback> = <
  C extends abstract new (...args: never[]) => unknown,
>(
  target: C & NoInfer<CheckFallback<InstanceType<C>, Fallback>>,
) => void;

/** The methods that a class has or inherits, by name. */
export function methodsOf(type: Type): Map<string, Method> {
  const methods = new Map<string, Method>();
  for (const prototype of prototypesOf(type).slice(0, -1).toReversed()) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype)))
      if (typeof value === 'function' && name !== 'constructor') methods.set(name, value as Method);
  }
  return methods;
}

export function hasRoute(method: Method): boolean {
  return Reflect.hasMetadata(METHOD_METADATA, method);
}

/** As the user gave them, or `undefined` if the class is not a client. */
export function clientOptionsOf(type: Type): unknown {
  return Reflect.getMetadata(CLIENT_OPTIONS, type);
}

/** Turns each method that has a route decorator into a protected request to another service. */
export function ResilientClient<Fallback = unknown>(
  options: ResilientClientOptions<Fallback>,
): ResilientClientDecorator<Fallback> {
  return (target: unknown) => {
    const type = target as Type;
    const prototype = type.prototype as object;
    const declared = new Set(resilientMethodsOf(type).map(({ name }) => name));
    Reflect.defineMetadata(CLIENT_OPTIONS, options ?? {}, type);
    for (const [name, body] of methodsOf(type)) {
      if (!hasRoute(body) || declared.has(name)) continue;
      const value = declareResilient(prototype, name, body, {});
      Object.defineProperty(prototype, name, { value, configurable: true, writable: true });
    }
  };
}
