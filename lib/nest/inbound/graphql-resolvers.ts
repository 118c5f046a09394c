import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { GraphQLFieldResolver, GraphQLResolveInfo, GraphQLSchema } from 'graphql';
import { Engine, requestScope, scopes } from '../../engine/index.js';
import { graphqlSchemas } from '../../internals/graphql-schemas.js';
import { loadGraphql } from '../../optional-peers.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { GraphqlOperation, type CacheHints } from './graphql-operation.js';
import { HttpRequest } from './http-request.js';
import { httpCallerOf, rawResponseOf } from './http-response.js';
import { resolverError } from './transport-errors.js';

type Resolver = GraphQLFieldResolver<unknown, unknown>;

/** Where Nest's drivers, and most applications, put the HTTP response. */
interface Context {
  readonly reply?: unknown;
  readonly res?: unknown;
  readonly req?: { readonly res?: unknown };
}

/** A schema that the user built may serve one application after another. */
const originals = new WeakMap<Resolver, Resolver>();

function replace(present: Resolver, wrap: (original: Resolver) => Resolver): Resolver {
  const original = originals.get(present) ?? present;
  const wrapped = wrap(original);
  originals.set(wrapped, original);
  return wrapped;
}

/** A subscription's source may call protected code too. A generator would delay `return`. */
function withStreamErrors(subscribe: Resolver): Resolver {
  return async (...args) => {
    const stream = (await subscribe(...args)) as Partial<AsyncIterable<unknown>> | undefined;
    const events = stream?.[Symbol.asyncIterator]?.();
    if (events === undefined) return stream;
    const mapped: AsyncIterator<unknown> = {
      next: () =>
        Promise.resolve(events.next()).catch((error: unknown) =>
          Promise.reject(resolverError(error)),
        ),
      return: events.return?.bind(events),
      throw: events.throw?.bind(events),
    };
    return { ...mapped, [Symbol.asyncIterator]: () => mapped };
  };
}

/**
 * An object that GraphQL makes anew for each execution. The context will not do: an application
 * may share one, and a subscription has one for all its events.
 */
function executionOf(info: GraphQLResolveInfo): object {
  if ((info.operation.operation as string) !== 'subscription') return info.variableValues;
  let { path } = info;
  while (path.prev !== undefined) path = path.prev;
  return path;
}

/** Does the interceptor's work around every resolver, since Nest runs none for most of them. */
@Injectable()
export class GraphqlResolvers implements OnApplicationBootstrap {
  private readonly operations = new WeakMap<object, GraphqlOperation>();

  constructor(
    private readonly modules: ModulesContainer,
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    for (const { schema, fieldResolver } of graphqlSchemas(this.modules))
      this.cover(schema, fieldResolver ?? (await loadGraphql()).defaultFieldResolver);
  }

  private cover(schema: GraphQLSchema, byDefault: Resolver): void {
    for (const type of Object.values(schema.getTypeMap())) {
      // Only object types have resolvers, and those of introspection belong to the whole process.
      if (!('isTypeOf' in type) || type.name.startsWith('__')) continue;
      for (const field of Object.values(type.getFields())) {
        field.resolve = replace(field.resolve ?? byDefault, (resolver) => this.scoped(resolver));
        field.subscribe &&= replace(field.subscribe, (resolver) =>
          withStreamErrors(this.scoped(resolver)),
        );
      }
    }
  }

  private scoped(resolver: Resolver): Resolver {
    return (source, args, context, info) =>
      this.operationOf(context as Context | undefined, info).resolve(
        () => resolver(source, args, context, info),
        info as CacheHints,
      );
  }

  private operationOf(context: Context | undefined, info: GraphQLResolveInfo): GraphqlOperation {
    const execution = executionOf(info);
    const known = this.operations.get(execution);
    if (known !== undefined) return known;

    const { engine, settings } = this;
    const reply = rawResponseOf(context?.reply ?? context?.res ?? context?.req?.res);
    const response = reply?.headersSent ? undefined : reply;
    const operation = new GraphqlOperation(context, response);
    const http = response && HttpRequest.of(response.req);
    operation.priority = (http ?? scopes.getStore()?.request)?.priority ?? 'normal';
    if (engine.carriesContext) {
      const deadline = http?.deadline ?? Infinity;
      const caller = response && httpCallerOf(operation, response, settings.inbound, deadline);
      operation.scope = requestScope(operation, caller);
    }
    this.operations.set(execution, operation);
    return operation;
  }
}
