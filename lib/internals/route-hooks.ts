// What a global interceptor would do for HTTP routes, without its cost: Nest runs a route that has
// any interceptor through RxJS. These hooks are process-wide, so they must hold no app's state.
import type { ArgumentsHost, NestInterceptor } from '@nestjs/common';
import { METHOD_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import type { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { InterceptorsContextCreator } from '@nestjs/core/interceptors/interceptors-context-creator.js';
import { RouterProxy } from '@nestjs/core/router/router-proxy.js';

/** A route with its guards, pipes and filters, or one of Nest's middleware. */
export type RouteStep = (request: object, response: object, next: () => void) => Promise<unknown>;

export interface RouteHooks {
  /** Called for each request, in place of `step`. */
  around(step: RouteStep, request: object, response: object, next: () => void): unknown;
  /** Gives the error that the exception filters will see. */
  mapError(error: unknown, request: object): unknown;
  /** Gives the interceptors that this handler will have, the outermost first. */
  interceptors(declared: NestInterceptor[], handler: object): NestInterceptor[];
}

/** An HTTP route that is no event stream, and that serves no other transport as well. */
export function isPlainRoute(handler: object): boolean {
  const keys = Reflect.getMetadataKeys(handler).map(String);
  return (
    keys.includes(METHOD_METADATA) &&
    !keys.includes(SSE_METADATA) &&
    !keys.some((key) => /^(microservices|websockets|graphql):/.test(key))
  );
}

const installed = new WeakSet<RouteHooks>();

/** Applies to the routes that Nest builds from now on. */
export function hookRoutes(hooks: RouteHooks): void {
  if (installed.has(hooks)) return;
  installed.add(hooks);

  const createProxy = Reflect.get(RouterProxy.prototype, 'createProxy');
  RouterProxy.prototype.createProxy = function (target, filters) {
    const mapping = {
      next: (error: unknown, host: ArgumentsHost) =>
        filters.next(hooks.mapError(error, host.getArgByIndex(0)) as Error, host),
    };
    const step = createProxy.call(this, target, mapping as ExceptionsHandler);
    const hooked = (request: object, response: object, next: () => void): unknown =>
      hooks.around(step, request, response, next);
    return hooked as typeof step;
  };

  const create = Reflect.get(InterceptorsContextCreator.prototype, 'create');
  InterceptorsContextCreator.prototype.create = function (instance, handler, ...rest) {
    return hooks.interceptors(create.call(this, instance, handler, ...rest), handler);
  };
}
