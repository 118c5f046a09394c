import type { InjectionToken, Provider, Type } from '@nestjs/common';
import {
  PARAMTYPES_METADATA,
  PROPERTY_DEPS_METADATA,
  SELF_DECLARED_DEPS_METADATA,
} from '@nestjs/common/constants.js';
import { ModulesContainer } from '@nestjs/core';
import { MethodRuntime, RUNTIME } from './runtime-slot.js';

function dependenciesOf(type: Type): unknown[] {
  const read = <T>(key: string): T[] => (Reflect.getMetadata(key, type) as T[] | undefined) ?? [];
  return [
    ...read(PARAMTYPES_METADATA),
    ...read<{ param: unknown }>(SELF_DECLARED_DEPS_METADATA).map(({ param }) => param),
    ...read<{ type: unknown }>(PROPERTY_DEPS_METADATA).map((property) => property.type),
  ];
}

function tokenOf(dependency: unknown): unknown {
  const { token, forwardRef } = (dependency ?? {}) as {
    token?: unknown;
    forwardRef?: () => unknown;
  };
  return typeof dependency === 'object' ? (token ?? forwardRef?.()) : dependency;
}

/** Whether a provider needs, however indirectly, a class that has decorated methods. */
function needsRuntime(modules: ModulesContainer, start: InjectionToken): boolean {
  const tokens = new Set<unknown>([start]);
  for (const token of tokens) {
    for (const { providers } of token === RUNTIME ? [] : modules.values()) {
      const { inject, metatype } = providers.get(token as InjectionToken) ?? {};
      const dependencies = inject ?? (metatype ? dependenciesOf(metatype as Type) : []);
      for (const dependency of dependencies) tokens.add(tokenOf(dependency));
    }
  }
  return tokens.has(RUNTIME);
}

/**
 * Decorated classes wait for the module's options, so that they are protected from their first
 * call. If the options wait for such a class in turn, that would deadlock the boot, so none waits.
 */
export function runtimeProvider(optionsToken: InjectionToken): Provider {
  return {
    provide: RUNTIME,
    inject: [MethodRuntime, ModulesContainer],
    useFactory: async (
      runtime: MethodRuntime,
      modules: ModulesContainer,
    ): Promise<MethodRuntime> => {
      if (!needsRuntime(modules, optionsToken)) await runtime.whenOpen();
      return runtime;
    },
  };
}
