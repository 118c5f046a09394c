import { ApolloDriver, type ApolloDriverConfig } from '@nestjs/apollo';
import {
  Args,
  Field,
  GraphQLModule,
  GraphQLSchemaHost,
  Int,
  ObjectType,
  Parent,
  Query,
  ResolveField,
  Resolver,
  Subscription,
} from '@nestjs/graphql';
import { currentCall, Resilient, type ResilienceModuleOptions } from 'nestjs-breakwater';
import { createRequire } from 'node:module';
import { describe, expect, it } from 'vitest';
import { startApp } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { errorsIn, never, TOKEN, Upstream } from './upstream.js';

// The copy that Nest uses. The test runner would import a second one.
const { graphql, parse, subscribe } = createRequire(import.meta.url)(
  'graphql',
) as typeof import('graphql');

@ObjectType()
class Item {
  @Field(() => Int) id!: number;
  @Field(() => String, { nullable: true }) promised?: Promise<string>;
}

const text = [() => String, { nullable: true }] as const;

@Resolver(() => Item)
class Items {
  signal: AbortSignal | undefined;

  constructor(private readonly upstream: Upstream) {}

  @Query(() => [Item]) items(@Args('count', { type: () => Int }) count: number) {
    return Array.from({ length: count }, (_, id) => ({ id }));
  }
  @Query(() => Item) promising() {
    const promised = this.upstream.refused();
    promised.catch(() => {});
    return { id: 0, promised };
  }
  @Query(...text) @Resilient({ circuitBreaker: { force: 'open' } }) async open() {
    return '';
  }
  @Query(...text) rootToken(@Args('url') url: string) {
    return this.upstream.withToken(url);
  }
  @Query(() => Int) rootCached() {
    return this.upstream.cached();
  }
  @Query(() => [String], { nullable: 'items' }) promises() {
    return [this.upstream.degraded(), this.upstream.refused()];
  }

  @ResolveField(...text) refused() {
    return this.upstream.refused();
  }
  @ResolveField(...text) degraded() {
    return this.upstream.degraded();
  }
  @ResolveField(...text) token(@Args('url') url: string) {
    return this.upstream.withToken(url);
  }
  @ResolveField(() => Int) cached() {
    return this.upstream.cached();
  }
  @ResolveField(() => Int) double(@Parent() { id }: Item) {
    return this.upstream.double(id);
  }
  @ResolveField(() => Int) @Resilient() async remaining() {
    return currentCall()!.remaining();
  }
  @ResolveField(...text) @Resilient() async hang() {
    this.signal = currentCall()!.signal;
    return never();
  }

  @Subscription(() => [Item]) async *changes() {
    yield { changes: this.items(2) };
    yield { changes: this.items(2) };
    await this.upstream.refused();
  }
}

async function serve(config: Partial<ApolloDriverConfig> = {}, options?: ResilienceModuleOptions) {
  const started = await startApp('express', {
    options,
    imports: [
      GraphQLModule.forRoot<ApolloDriverConfig>({
        driver: ApolloDriver,
        autoSchemaFile: !config.typeDefs,
        includeStacktraceInErrorResponses: true,
        ...config,
      }),
    ],
    providers: config.typeDefs ? [Upstream] : [Items, Upstream],
  });
  const post = (
    query: string,
    { headers, signal }: { headers?: object; signal?: AbortSignal } = {},
  ) =>
    fetch(`${started.url}/graphql`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify({ query }),
      signal,
    });
  const ask = async (...args: Parameters<typeof post>) =>
    (await (await post(...args)).json()) as { data: any; errors: any[] };
  return { ...started, post, ask, upstream: started.app.get(Upstream) };
}

const REFUSAL = {
  message: 'The service is temporarily unavailable',
  extensions: { code: 'CIRCUIT_OPEN', status: 503 },
};

describe.each([[[]], [['filters']], [['interceptors', 'filters', 'guards']]] as const)(
  'with fieldResolverEnhancers %j',
  (enhancers) => {
    const config = { fieldResolverEnhancers: [...enhancers] };

    it('sends the code, and names nothing internal', async () => {
      const { ask, logs } = await serve(config);
      const { data, errors } = await ask(
        '{ open promises promising { promised } items(count: 1) { id refused } }',
      );
      expect(data).toEqual({
        open: null,
        promises: ['spare', null],
        promising: { promised: null },
        items: [{ id: 0, refused: null }],
      });
      expect(errors).toMatchObject([REFUSAL, REFUSAL, REFUSAL, REFUSAL]);
      expect(JSON.stringify(errors)).not.toMatch(/Upstream|Items|\.ts/);
      expect(errorsIn(logs)).toEqual([]);
    });

    it('keeps the headers of an axios error from the client and the log', async () => {
      const { url } = await startStub((_, response) => response.writeHead(500).end());
      const { ask, logs } = await serve(config);
      const { errors } = await ask(
        `{ rootToken(url: "${url}") items(count: 1) { token(url: "${url}") } }`,
      );
      expect(errors.map((error) => error.extensions.code)).toEqual([
        'REMOTE_ERROR',
        'REMOTE_ERROR',
      ]);
      expect(JSON.stringify([errors, logs])).not.toContain(TOKEN);
    });

    it('batches the fields of all the root fields of an operation', async () => {
      const { ask, upstream } = await serve(config);
      const { data } = await ask('{ a: items(count: 3) { double } b: items(count: 1) { double } }');
      expect(data.a).toEqual([{ double: 0 }, { double: 2 }, { double: 4 }]);
      expect(upstream.batches).toEqual([[0, 1, 2, 0]]);
    });
  },
);

it('gives each operation one request scope, even when they share a context and a turn', async () => {
  const { app, upstream } = await serve();
  const { schema } = app.get(GraphQLSchemaHost);
  const contextValue = {};
  const source = '{ rootCached items(count: 1) { cached double } }';
  const results = await Promise.all([1, 2].map(() => graphql({ schema, source, contextValue })));
  expect(results.map(({ data }) => data)).toEqual(
    [1, 2].map((run) => ({ rootCached: run, items: [{ cached: run, double: 0 }] })),
  );
  expect(upstream.batches).toEqual([[0], [0]]);
});

it('gives each event of a subscription its own request scope, and maps its error', async () => {
  const { app } = await serve();
  const events = (await subscribe({
    schema: app.get(GraphQLSchemaHost).schema,
    document: parse('subscription { changes { cached } }'),
    contextValue: {},
  })) as AsyncGenerator<{ data: unknown }>;
  for (const cached of [1, 2])
    expect((await events.next()).value.data).toEqual({ changes: [{ cached }, { cached }] });
  await expect(events.next()).rejects.toMatchObject(REFUSAL);
});

it('covers the default resolvers of a schema-first app', async () => {
  const { ask, upstream } = await serve({
    typeDefs: 'type Query { box: Box } type Box { id: Int, refused: String }',
    resolvers: { Query: { box: () => ({ id: 7, refused: () => upstream.refused() }) } },
  });
  expect(await ask('{ box { id refused } }')).toMatchObject({
    data: { box: { id: 7 } },
    errors: [REFUSAL],
  });
});

it('forbids caching a reply that a fallback fed, whatever the cache hints say', async () => {
  const { ApolloServerPluginCacheControl } = await import('@apollo/server/plugin/cacheControl');
  const { post } = await serve({
    plugins: [ApolloServerPluginCacheControl({ defaultMaxAge: 60 })],
  });
  const cacheControl = async (field: string) =>
    (await post(`{ items(count: 1) { ${field} } }`)).headers.get('cache-control');
  expect(await cacheControl('id')).toBe('max-age=60, public');
  expect(await cacheControl('degraded')).toBe('no-store');
});

it("honours the caller's deadline and its hanging up", async () => {
  const { app, ask, post } = await serve(
    {},
    { inbound: { deadline: true, cancelOnDisconnect: true } },
  );
  const headers = { 'x-request-timeout': '300' };
  expect((await ask('{ items(count: 1) { remaining } }', { headers })).data.items).toEqual([
    { remaining: 300 },
  ]);

  const caller = new AbortController();
  post('{ items(count: 1) { hang } }', { signal: caller.signal }).catch(() => {});
  await expect.poll(() => app.get(Items).signal, { timeout: 10_000 }).toBeDefined();
  caller.abort();
  await expect.poll(() => app.get(Items).signal!.aborted, { timeout: 10_000 }).toBe(true);
});
