import { Injectable, Scope, type Type } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { resolveInRequest } from '../../nest/resolve-in-request.js';
import type { Provided } from '../../services/transport-options.js';

type Methods = Record<string, (...args: unknown[]) => unknown>;

/** Unlike a function's, the `prototype` of a class cannot be replaced. */
function isClass(given: unknown, method: string): given is Type<Methods> {
  if (typeof given !== 'function') return false;
  const prototype = Object.getOwnPropertyDescriptor(given, 'prototype');
  return prototype?.writable === false || method in Object(prototype?.value);
}

/** Finds the interceptors and token sources that options name. */
@Injectable()
export class Providers {
  constructor(
    private readonly modules: ModulesContainer,
    private readonly moduleRef: ModuleRef,
  ) {}

  /** The name of a class that no module provides. */
  missing(given: unknown, method: string): string | undefined {
    if (!isClass(given, method)) return undefined;
    const isProvided = [...this.modules.values()].some(({ providers }) => providers.has(given));
    return isProvided ? undefined : given.name;
  }

  /** The method as a function. A provider is looked up on use, since it may not exist at boot. */
  methodOf<T, Method extends keyof T & string>(
    given: Provided<T, Method>,
    method: Method,
  ): T[Method] {
    if (!isClass(given, method)) {
      const object = given as Methods;
      return (typeof given === 'function' ? given : object[method]!.bind(object)) as T[Method];
    }
    const { moduleRef } = this;
    let singleton: Methods | undefined;
    return ((...args: unknown[]): unknown => {
      if (singleton === undefined && moduleRef.introspect(given).scope !== Scope.DEFAULT)
        return resolveInRequest(given, moduleRef).then((scoped) => scoped[method]!(...args));
      singleton ??= moduleRef.get<Methods>(given, { strict: false });
      return singleton[method]!(...args);
    }) as T[Method];
  }
}
