import { Scope, type InjectionToken, type Type } from '@nestjs/common';
import {
  PARAMTYPES_METADATA,
  PROPERTY_DEPS_METADATA,
  SELF_DECLARED_DEPS_METADATA,
} from '@nestjs/common/constants.js';
import type { ModulesContainer } from '@nestjs/core';

function declaredBy(type: Type): unknown[] {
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

/** The tokens that the providers of `start` need, however indirectly, without looking behind `last`. */
export function dependenciesOf(
  modules: ModulesContainer,
  start: InjectionToken,
  last: InjectionToken,
): Set<unknown> {
  const tokens = new Set<unknown>([start]);
  for (const token of tokens) {
    for (const { providers } of token === last ? [] : modules.values()) {
      const { inject, metatype } = providers.get(token as InjectionToken) ?? {};
      const dependencies = inject ?? (metatype ? declaredBy(metatype as Type) : []);
      for (const dependency of dependencies) tokens.add(tokenOf(dependency));
    }
  }
  return tokens;
}

export function isRequestScoped(modules: ModulesContainer, token: unknown): boolean {
  return [...modules.values()].some(
    ({ providers }) => providers.get(token as InjectionToken)?.scope === Scope.REQUEST,
  );
}
