import { Injectable, Scope, type Type } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import type { Fallback } from '../../engine/index.js';
import { AppClasses } from '../../nest/app-classes.js';
import { argumentsThenError, declaredCount } from '../../nest/methods/choose-fallback.js';
import type { Adaptation, MethodAdapter } from '../../nest/methods/method-adapter.js';
import type { Method } from '../../nest/methods/runtime-slot.js';
import { asPromise } from '../../nest/observables/as-promise.js';
import { resolveInRequest } from '../../nest/resolve-in-request.js';
import { sharedEntries, type Layer } from '../../options/command-schema.js';
import { Mistakes } from '../../options/mistakes.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { Service } from '../../services/service.js';
import { Transports } from '../transport/transports.js';
import { clientSchema, type ClientSettings } from './client-options.js';
import { RemoteMethod, type Endpoint } from './remote-method.js';
import { ClientBody } from './remote.js';
import { readReplyShape, replyDecoratorsOn } from './reply.decorators.js';
import { clientOptionsOf, hasRoute, methodsOf } from './resilient-client.decorator.js';
import { hasRouteParameters, readRoute } from './route.js';

interface Client extends Endpoint {
  readonly settings: ClientSettings & { name: string };
  readonly service: Service;
}

function commandOptionsIn(settings: object): Layer {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => name in sharedEntries));
}

/** Whether a request runs the user's code. A token is fetched outside any call. */
function hasCallbacks({
  headers,
  interceptors,
  mapError,
}: Pick<ClientSettings, 'headers' | 'interceptors' | 'mapError'>): boolean {
  return typeof headers === 'function' || interceptors !== undefined || mapError !== undefined;
}

/** Anywhere else they would do nothing. A controller may inherit them, along with a client's routes. */
function checkReplyDecorators(type: Type, mistakes: Mistakes): void {
  const isClient = clientOptionsOf(type) !== undefined;
  for (const [name, method] of methodsOf(type)) {
    if (isClient ? hasRoute(method) : !Object.hasOwn(type.prototype as object, name)) continue;
    for (const decorator of replyDecoratorsOn(method))
      mistakes.add(
        `${type.name}.${name}`,
        `${decorator} goes on a method with a route decorator, in a @ResilientClient class`,
      );
  }
}

/** Checks each `@ResilientClient` class, and turns its methods into requests. */
@Injectable()
export class ClientAdapter implements MethodAdapter {
  private readonly clients = new Map<Type, Client>();

  constructor(
    private readonly directory: ServiceDirectory,
    private readonly transports: Transports,
    private readonly modules: ModulesContainer,
    private readonly moduleRef: ModuleRef,
    classes: AppClasses,
    mistakes: Mistakes,
  ) {
    const all = [...classes.scan().keys()];
    const types = all.filter((type) => clientOptionsOf(type) !== undefined);
    for (const type of all) checkReplyDecorators(type, mistakes);
    // A fixed URL also places the service for other clients of that name, so those come first.
    const placesService = (type: Type): number => Number('url' in Object(clientOptionsOf(type)));
    for (const type of types.toSorted((one, other) => placesService(other) - placesService(one)))
      this.clientOf(type, mistakes);
    directory.declareConfigured();
  }

  adapt(type: Type, name: string, mistakes: Mistakes): Adaptation | undefined {
    if (clientOptionsOf(type) === undefined) return undefined;
    const handler = (type.prototype as Record<string, Method>)[name]!;
    if (!hasRoute(handler)) return undefined;
    const client = this.clientOf(type, mistakes);
    const where = `${type.name}.${name}`;
    const complain = (what: string): void => mistakes.add(where, what);
    const route = readRoute(type, name, handler, client?.settings.path ?? '', complain);
    const shape = readReplyShape(handler, complain);
    if (client === undefined) return undefined;

    const { settings, service } = client;
    const method = new RemoteMethod(client, route, shape);
    const prototype = type.prototype as object;
    const count = declaredCount(prototype, name, handler);
    const returnType: unknown = Reflect.getMetadata('design:returntype', prototype, name);
    return {
      layers: [{ group: settings.name }, ...[service.settings, settings].map(commandOptionsIn)],
      key: settings.key,
      givesStream: shape.isStreamed,
      needsScope: shape.schema !== undefined || [service.settings, settings].some(hasCallbacks),
      around: (body, request) => new ClientBody(where, body, count, route, request),
      invoke: (_receiver, args, attempt) => method.invoke(args, attempt),
      fallback: settings.fallback && this.fallbackIn(settings.fallback, name, count),
      returns: returnType === Promise ? 'promise' : 'either',
    };
  }

  private clientOf(type: Type, mistakes: Mistakes): Client | undefined {
    if (this.clients.has(type)) return this.clients.get(type);
    const where = `${type.name} @ResilientClient`;
    const options = clientOptionsOf(type) as { name?: unknown };
    const settings = mistakes.parse(where, clientSchema, options);
    if (options.name === undefined) mistakes.add(where, 'name is required');
    this.checkMethods(type, settings?.fallback, where, mistakes);
    if (settings?.name === undefined) return undefined;

    const { name, url } = settings;
    const service =
      url === undefined
        ? this.directory.declare(name, where, mistakes)
        : this.directory.declareAt(name, url);
    const client: Client = {
      settings: { ...settings, name },
      service,
      transport: this.transports.open(service, settings, where, mistakes),
      mapError: settings.mapError,
      passThrough: settings.passThrough ?? service.settings.passThrough ?? [],
    };
    this.clients.set(type, client);
    return client;
  }

  private checkMethods(
    type: Type,
    fallback: Type | undefined,
    where: string,
    mistakes: Mistakes,
  ): void {
    const routes: string[] = [];
    for (const [name, method] of methodsOf(type)) {
      if (hasRoute(method)) routes.push(name);
      else if (hasRouteParameters(type, name))
        mistakes.add(`${type.name}.${name}`, 'it needs a route decorator, such as @Get');
    }
    if (routes.length === 0) mistakes.add(where, 'no method has a route decorator, such as @Get');
    if (fallback === undefined) return;
    if (![...this.modules.values()].some(({ providers }) => providers.has(fallback)))
      mistakes.add(where, `fallback ${fallback.name} is not a provider of any module`);
    if (!routes.some((name) => methodsOf(fallback).has(name)))
      mistakes.add(where, `fallback ${fallback.name} has none of the client's methods`);
  }

  private fallbackIn(type: Type, name: string, count: number): Fallback | undefined {
    if (!methodsOf(type).has(name)) return undefined;
    const { moduleRef } = this;
    return (_receiver, args, error) => {
      const run = (provider: Record<string, Method>): unknown =>
        provider[name]!(...argumentsThenError(args, count, error));
      return moduleRef.introspect(type).scope === Scope.DEFAULT
        ? run(moduleRef.get(type, { strict: false }))
        : resolveInRequest(type, moduleRef).then((provider: Record<string, Method>) =>
            asPromise(run(provider)),
          );
    };
  }
}
