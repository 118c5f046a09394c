import type { Type } from '@nestjs/common';
import { EXCEPTION_FILTERS_METADATA } from '@nestjs/common/constants.js';
import type { Module } from '@nestjs/core/injector/module.js';

export function isGatewayClass(type: Type): boolean {
  return Reflect.hasMetadata('websockets:is_gateway', type);
}

/** Gives a module the instance of a class that its handlers came to name after Nest's scan. */
export function provideEnhancer<T>(
  module: Module,
  kind: 'interceptor' | 'filter',
  provide: Type<T>,
  useValue: T,
): void {
  module.addInjectable({ provide, useValue }, kind);
}

/** Nest tries a class's first filter last. */
export function addLastFilter(type: Type, filter: Type): void {
  const present = (Reflect.getMetadata(EXCEPTION_FILTERS_METADATA, type) ?? []) as unknown[];
  if (!present.includes(filter))
    Reflect.defineMetadata(EXCEPTION_FILTERS_METADATA, [filter, ...present], type);
}
