import { VERSION_NEUTRAL, VersioningType, type VersioningOptions } from '@nestjs/common';
import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import type { IncomingMessage } from 'node:http';
import { pathToRegexp } from 'path-to-regexp';
import { routesInOrder, type AppRoute } from '../../../internals/app-routes.js';

/** Node's request, or Fastify's, which has been routed already. */
export type PlatformRequest = Pick<IncomingMessage, 'method' | 'url' | 'headers'> & {
  readonly routeOptions?: { readonly url?: string };
};

type RoutesAt = (request: PlatformRequest) => readonly AppRoute[];

const NONE: readonly AppRoute[] = [];

/** Sorts a fixed segment before a parameter, and that before a wildcard. */
function vagueness({ path, versions }: AppRoute): string {
  const segments = path.split('/').map((part) => (part.includes('*') ? 2 : +part.includes(':')));
  return `${segments.join('')} ${+(versions.length === 0 || versions.includes(VERSION_NEUTRAL))}`;
}

function bySpecificity(a: AppRoute, b: AppRoute): number {
  return vagueness(a).localeCompare(vagueness(b));
}

function byRoutedPath(routes: readonly AppRoute[]): RoutesAt {
  const byPath = new Map<string | undefined, AppRoute[]>();
  for (const route of routes) byPath.set(route.path, [...(byPath.get(route.path) ?? []), route]);
  return (request) => byPath.get(request.routeOptions?.url) ?? NONE;
}

function byUrl(
  routes: readonly AppRoute[],
  wanted: Set<AppRoute>,
  adapter: AbstractHttpAdapter,
): RoutesAt {
  const sensitive = adapter.getType() !== 'express';
  const all = routes.map((route) => {
    const path = adapter.normalizePath?.(route.path) ?? route.path;
    return { route, regexp: pathToRegexp(path, { sensitive }).regexp };
  });
  const some = all.filter(({ route }) => wanted.has(route));
  return ({ url = '' }) => {
    const query = url.indexOf('?');
    const path = query === -1 ? url : url.slice(0, query);
    if (!some.some(({ regexp }) => regexp.test(path))) return NONE;
    return all.filter(({ regexp }) => regexp.test(path)).map(({ route }) => route);
  };
}

function versionsAsked(request: PlatformRequest, options: VersioningOptions): unknown[] {
  if (options.type === VersioningType.HEADER)
    return [request.headers[options.header.toLowerCase()]];
  if (options.type === VersioningType.MEDIA_TYPE)
    return [request.headers.accept?.split(options.key)[1]?.split(/[;,]/)[0]?.trim()];
  try {
    return options.type === VersioningType.CUSTOM ? [options.extractor(request)].flat() : [];
  } catch {
    // It may need what middleware adds. If the request is at fault, the router will say so.
    return [];
  }
}

/** Says which route a request is for, before middleware has run or its body has been read. */
export class RouteFinder {
  private readonly routesAt: RoutesAt;
  private readonly versioning: VersioningOptions | undefined;
  private readonly hosts: Map<AppRoute, RegExp[]>;

  /** @param wanted The routes that matter. A request for any other may find nothing. */
  constructor(
    routes: readonly AppRoute[],
    wanted: Set<AppRoute>,
    config: ApplicationConfig,
    adapter: AbstractHttpAdapter,
  ) {
    const platform = adapter.getType();
    const inOrder = platform !== 'fastify' && routesInOrder(config, adapter);
    const ranked = inOrder ? routes : routes.toSorted(bySpecificity);
    this.routesAt = platform === 'fastify' ? byRoutedPath(ranked) : byUrl(ranked, wanted, adapter);
    this.versioning = config.getVersioning();
    const compile = (host: string | RegExp): RegExp =>
      typeof host === 'string' ? pathToRegexp(host).regexp : host;
    this.hosts = new Map(routes.map((route) => [route, route.hosts.map(compile)]));
  }

  find(request: PlatformRequest): AppRoute | undefined {
    return this.routesAt(request).find(
      (route) =>
        this.takesMethod(route, request) &&
        this.takesHost(route, request) &&
        this.takesVersion(route, request),
    );
  }

  private takesMethod({ method }: AppRoute, { method: asked }: PlatformRequest): boolean {
    return method === asked || method === 'ALL' || (method === 'GET' && asked === 'HEAD');
  }

  private takesHost(route: AppRoute, { headers }: PlatformRequest): boolean {
    if (route.hosts.length === 0) return true;
    const name = String(headers.host ?? headers[':authority']).replace(/:\d+$/, '');
    return this.hosts.get(route)!.some((host) => name.search(host) !== -1);
  }

  private takesVersion({ versions }: AppRoute, request: PlatformRequest): boolean {
    if (versions.length === 0 || versions.includes(VERSION_NEUTRAL)) return true;
    const asked = versionsAsked(request, this.versioning!);
    return versions.some((version) => asked.includes(version));
  }
}
