// Terminus is optional and marks nothing as its own, so its routes are known by their traces.
import {
  HEADERS_METADATA,
  PARAMTYPES_METADATA,
  PROPERTY_DEPS_METADATA,
  SELF_DECLARED_DEPS_METADATA,
} from '@nestjs/common/constants.js';
import type { AppRoute } from './app-routes.js';

/** What `@HealthCheck()` sets. Other routes may send it too. */
const NO_CACHE = 'no-cache, no-store, must-revalidate';

/** Only `HealthCheckService` injects this token. Its own name would not survive a minifier. */
const ERROR_LOGGER = 'TERMINUS_ERROR_LOGGER';

function tokensOf(type: object): unknown[] {
  const read = <T>(key: string): T[] => (Reflect.getMetadata(key, type) ?? []) as T[];
  return [
    ...read<unknown>(PARAMTYPES_METADATA),
    ...read<{ param: unknown }>(SELF_DECLARED_DEPS_METADATA).map(({ param }) => param),
    ...read<{ type: unknown }>(PROPERTY_DEPS_METADATA).map((property) => property.type),
  ];
}

function dependenciesOf(type: object): object[] {
  return tokensOf(type).filter((token) => typeof token === 'function');
}

function injectsTerminus(type: object): boolean {
  return dependenciesOf(type).some((found) => tokensOf(found).includes(ERROR_LOGGER));
}

function reachesTerminus(controller: object): boolean {
  const reached = new Set([controller]);
  for (const type of reached) for (const found of dependenciesOf(type)) reached.add(found);
  return [...reached].some(injectsTerminus);
}

function looksLikeHealthCheck({ handler }: AppRoute): boolean {
  const headers = (Reflect.getMetadata(HEADERS_METADATA, handler) ?? []) as { value: unknown }[];
  return headers.some(({ value }) => value === NO_CACHE);
}

/**
 * The `@HealthCheck()` routes of controllers that use Terminus. The decorator is optional, so a
 * controller that injects `HealthCheckService` and marks no route counts with all its GET routes.
 */
export function healthRoutes(routes: readonly AppRoute[]): Set<AppRoute> {
  const marked = routes.filter(
    (route) => looksLikeHealthCheck(route) && reachesTerminus(route.controller),
  );
  const marking = new Set(marked.map(({ controller }) => controller));
  const unmarked = routes.filter(
    ({ method, controller }) =>
      method === 'GET' && !marking.has(controller) && injectsTerminus(controller),
  );
  return new Set([...marked, ...unmarked]);
}
