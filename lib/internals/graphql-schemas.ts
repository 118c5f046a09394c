import type { ModulesContainer } from '@nestjs/core';
import type { GraphQLFieldResolver, GraphQLSchema } from 'graphql';

// `@nestjs/graphql` is optional, so its providers are found by name.
const SCHEMA_HOST = 'GraphQLSchemaHost';
const OPTIONS = 'GqlModuleOptions';

interface ServedSchema {
  readonly schema: GraphQLSchema;
  /** The app's own resolver for fields that have none. */
  readonly fieldResolver: GraphQLFieldResolver<unknown, unknown> | undefined;
}

/** The schema of each `GraphQLModule`, once they have started. */
export function graphqlSchemas(modules: ModulesContainer): ServedSchema[] {
  return [...modules.values()].flatMap(({ providers }) => {
    const options = providers.get(OPTIONS)?.instance as Partial<ServedSchema> | undefined;
    const host = options && [...providers.values()].find(({ name }) => name === SCHEMA_HOST);
    // The public getter throws for a gateway, which has no schema of its own.
    const schema = (host?.instance as Record<string, GraphQLSchema | undefined>)?.['_schema'];
    return schema === undefined ? [] : [{ schema, fieldResolver: options?.fieldResolver }];
  });
}
