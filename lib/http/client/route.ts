import { RequestMethod, type Type } from '@nestjs/common';
import {
  HEADERS_METADATA,
  METHOD_METADATA,
  PATH_METADATA,
  ROUTE_ARGS_METADATA,
} from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import { declaredCount } from '../../nest/methods/choose-fallback.js';
import type { Method } from '../../nest/methods/runtime-slot.js';
import { suggest } from '../../options/nearest.js';
import type { HeaderValues } from '../../services/service-options.js';
import { PathTemplate } from './path-template.js';

/** One argument's place in the request. With no name, the argument is an object of such values. */
export interface Parameter {
  readonly index: number;
  readonly name: string | undefined;
}

/** What Nest's decorators say about one method of a client. */
export interface Route {
  readonly method: string;
  readonly template: PathTemplate;
  /** From `@Header`. */
  readonly fixedHeaders: HeaderValues;
  readonly path: readonly Parameter[];
  readonly query: readonly Parameter[];
  readonly headers: readonly Parameter[];
  readonly body: readonly Parameter[];
}

export type Complain = (what: string) => void;

function parametersOf(type: Type, name: string): (Parameter & { kind: RouteParamtypes })[] {
  const metadata = Reflect.getMetadata(ROUTE_ARGS_METADATA, type, name) as
    Record<string, { index: number; data?: string }> | undefined;
  return Object.entries(metadata ?? {})
    .map(([key, { index, data }]) => ({
      kind: Number(key.split(':')[0]),
      index,
      name: data || undefined,
    }))
    .toSorted((one, other) => one.index - other.index);
}

export function hasRouteParameters(type: Type, name: string): boolean {
  return parametersOf(type, name).length > 0;
}

export function readRoute(
  type: Type,
  name: string,
  handler: Method,
  prefix: string,
  complain: Complain,
): Route {
  const read = (key: string): unknown => Reflect.getMetadata(key, handler);
  const paths = [read(PATH_METADATA) as string | string[]].flat();
  const fixed = (read(HEADERS_METADATA) ?? []) as { name: string; value: unknown }[];
  const parameters = parametersOf(type, name);
  const ofKind = (wanted: RouteParamtypes): Parameter[] =>
    parameters.filter(({ kind }) => kind === wanted);
  const route: Route = {
    method: RequestMethod[read(METHOD_METADATA) as RequestMethod],
    template: new PathTemplate(prefix, paths[0]!),
    fixedHeaders: Object.fromEntries(fixed.map((header) => [header.name, String(header.value)])),
    path: ofKind(RouteParamtypes.PARAM),
    query: ofKind(RouteParamtypes.QUERY),
    headers: ofKind(RouteParamtypes.HEADERS),
    body: ofKind(RouteParamtypes.BODY),
  };

  if (route.method === 'ALL') complain('@All does not say which HTTP method to send');
  if (paths.length > 1 || !route.template.isValid)
    complain('its route must be one path, with only :name and *name in it to fill in');
  if (fixed.some(({ value }) => typeof value === 'function'))
    complain("@Header takes a string here; for a value that changes, use the client's headers");
  if (route.template.isValid) checkPath(route, complain);
  checkBody(route, complain);
  const placed = [...route.path, ...route.query, ...route.headers, ...route.body];
  const count = declaredCount(type.prototype as object, name, handler);
  for (let index = count; index-- > 0;) {
    if (!placed.some((parameter) => parameter.index === index))
      complain(`parameter ${index + 1} needs @Param, @Query, @Headers or @Body`);
  }
  return route;
}

function checkPath({ template: { names }, path }: Route, complain: Complain): void {
  const given = path.map(({ name }) => name);
  for (const name of given) {
    if (name === undefined ? names.length === 0 : !names.includes(name))
      complain(
        `@Param(${name ? `"${name}"` : ''}) is not in its route${suggest(name ?? '', names)}`,
      );
  }
  if (new Set(given).size < given.length) complain('it has the same @Param twice');
  if (given.includes(undefined)) return;
  for (const name of names)
    if (!given.includes(name)) complain(`its route has :${name}, but no @Param("${name}")`);
}

function checkBody({ method, body }: Route, complain: Complain): void {
  if (body.length > 0 && (method === 'GET' || method === 'HEAD'))
    complain(`a ${method} request cannot have a @Body`);
  if (body.length > 1 && body.some(({ name }) => name === undefined))
    complain('a @Body() with no name must be the only @Body');
}
