import { Body, Controller, Get, Injectable, Post, Put } from '@nestjs/common';
import {
  currentCall,
  FullResponse,
  remote,
  RemoteCallError,
  Resilient,
  ResilientClient,
  Returns,
  Streamed,
  type ClientInterceptor,
  type ClientRequest,
  type ClientResponse,
  type ReplySchema,
  type SendRequest,
} from 'nestjs-breakwater';
import { createReadStream } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { firstValueFrom, Observable } from 'rxjs';
import { MockAgent } from 'undici';
import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { deadUrl, errorOf, expectSoon, json, status } from '../http/support.js';
import { startContext } from '../support/app.js';
import { startClient } from './support.js';

const zodItems = z.array(z.object({ id: z.number().transform(String) }));

describe.each<[string, ReplySchema]>([
  ['zod', zodItems],
  ['an async zod schema', zodItems.refine(async () => true)],
  ['valibot', v.array(v.object({ id: v.pipe(v.number(), v.transform(String)) }))],
  ['a function', (body) => zodItems.parse(body)],
  ['an async function', (body) => zodItems.parseAsync(body)],
])('@Returns with %s', (_, schema) => {
  function start() {
    class Shop {
      @Get() @Returns(schema) list(): Promise<unknown> {
        return remote();
      }
      @Returns(schema) @Resilient() @Post() @FullResponse() add(): Promise<ClientResponse> {
        return remote();
      }
    }
    return startClient(Shop);
  }

  it('gives what the schema makes of the body, also in a @FullResponse', async () => {
    const { client, upstream } = await start();
    upstream.behave = json([{ id: 1 }], 201, { ETag: '"a"' });
    expect(await client.list()).toEqual([{ id: '1' }]);
    expect(await client.add()).toStrictEqual({
      status: 201,
      headers: expect.objectContaining({ etag: '"a"' }),
      body: [{ id: '1' }],
    });
  });

  it('counts a misfit as a failure, and names its path but no value', async () => {
    const { client, upstream, counts, logs } = await start();
    upstream.behave = json([{ id: 1 }, { id: 'secret' }]);
    const error = await errorOf(client.list());
    expect(error).toBeInstanceOf(RemoteCallError);
    expect(error.message).toContain('does not fit @Returns at body.1.id');
    upstream.behave = (response) =>
      response.writeHead(200, { 'content-type': 'text/html' }).end('<p>secret</p>');
    const page = await errorOf(client.list());
    expect(counts('Shop.list').failure).toBe(2);
    expect(inspect([error, page, logs], { depth: 9, showHidden: true })).not.toContain('secret');
  });
});

describe('streams', () => {
  function start(options = {}) {
    class Files {
      @Get() @Streamed() download(): Promise<Readable> {
        return remote();
      }
      @Get() @Streamed() @FullResponse() whole(): Promise<ClientResponse<Readable>> {
        return remote();
      }
      @Get() @Streamed() watch(): Observable<Readable> {
        return remote();
      }
      @Put() upload(@Body() content: unknown): Promise<unknown> {
        return remote(content);
      }
    }
    return startClient(Files, options);
  }

  it('resolves at the headers, and flows on past the timeout', async () => {
    const { client, upstream, clock } = await start();
    let open!: ServerResponse;
    upstream.behave = (response) => (open = response).writeHead(200, { 'x-id': '1' }).write('a');
    const { headers, body } = await client.whole();
    const read = text(body);
    await clock.advance('5s');
    open.end('b');
    expect({ id: headers['x-id'], text: await read }).toEqual({ id: '1', text: 'ab' });
  });

  it('flows on after the Observable that gave it has ended', async () => {
    const { client, upstream } = await start();
    let open!: ServerResponse;
    upstream.behave = (response) => (open = response).write('a');
    const read = text(await firstValueFrom(client.watch()));
    open.end('b');
    expect(await read).toBe('ab');
  });

  it("fails a reply that stalls for the client's idleTimeout", async () => {
    const { client, upstream, clock } = await start({ idleTimeout: '2s' });
    upstream.behave = (response) => response.writeHead(200).flushHeaders();
    const read = errorOf(text(await client.download()));
    await clock.advance('5s');
    expect((await read).message).toContain('idleTimeout');
    await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
  });

  it('reads an error whole, and never caches a stream', async () => {
    const { client, upstream } = await start({ cache: { keyBy: () => 'all', ttl: '1m' } });
    expect([await text(await client.download()), await text(await client.download())]).toEqual([
      '"ok"',
      '"ok"',
    ]);
    upstream.behave = status(404);
    expect((await errorOf(client.download())).upstream.body).toEqual({ code: 404 });
  });

  async function* chunks() {
    yield* ['a', 'b'];
  }
  it.each([
    ['a Readable', () => Readable.from(chunks())],
    ['a web stream', () => new Blob(['ab']).stream()],
    ['a generator', chunks],
    ['an async iterable', () => ({ [Symbol.asyncIterator]: chunks })],
  ])('uploads %s once, and refuses to send it again empty', async (_, make) => {
    const { client, upstream } = await start({ retry: { delay: 0 } });
    upstream.behave = status(503);
    const content = make();
    expect((await errorOf(client.upload(content))).upstream.status).toBe(503);
    await expect(client.upload(content)).rejects.toThrow('a stream that has ended');
    expect(upstream.seen).toMatchObject([{ body: 'ab' }]);
  });

  it('outlives a file that fails to open while its call is refused', async () => {
    const { client, resilience } = await start();
    resilience.command('Files.upload').force('open');
    const missing = createReadStream(new URL('no-such-file', import.meta.url));
    await expect(client.upload(missing)).rejects.toMatchObject({ code: 'CIRCUIT_OPEN' });
    await expectSoon(() => missing.closed).toBe(true);
  });
});

describe("a client's own transport options", () => {
  const shop = () => {
    class Shop {
      @Post('items') add(@Body() item: object): Promise<unknown> {
        return remote(item);
      }
    }
    return Shop;
  };

  it("sends its token, inside the service's interceptors and its own", async () => {
    const order: string[] = [];
    @Injectable()
    class Tokens {
      fetchToken() {
        return { token: 'abc' };
      }
    }
    @Injectable()
    class Signing implements ClientInterceptor {
      intercept(request: ClientRequest, next: SendRequest) {
        order.push('client');
        return next({
          ...request,
          headers: { ...request.headers, 'x-of': request.body as string },
        });
      }
    }
    const outer = (request: ClientRequest, next: SendRequest) => (
      order.push('service'),
      next(request)
    );
    const { client, last } = await startClient(
      shop(),
      { auth: Tokens, interceptors: [Signing] },
      { providers: [Tokens, Signing], options: { services: { shop: { interceptors: [outer] } } } },
    );
    await client.add({ id: 1n });
    expect(order).toEqual(['service', 'client']);
    expect(last().headers).toMatchObject({ authorization: 'Bearer abc', 'x-of': '{"id":1}' });
  });

  it('shows an interceptor the call that it runs in', async () => {
    const tell = (request: ClientRequest, next: SendRequest) =>
      next({ ...request, headers: { 'x-key': currentCall()!.key } });
    const options = { services: { shop: { interceptors: [tell] } } };
    const { client, last } = await startClient(shop(), {}, { options });
    await client.add({});
    expect(last().headers['x-key']).toBe('Shop.add');
  });

  it('sends through its dispatcher', async () => {
    const [url, dispatcher] = [await deadUrl(), new MockAgent()];
    dispatcher.disableNetConnect();
    const headers = { 'content-type': 'application/json' };
    dispatcher
      .get(url)
      .intercept({ method: 'POST', path: '/items' })
      .reply(200, { id: 7 }, { headers });
    const { client } = await startClient(shop(), { url, dispatcher });
    expect(await client.add({})).toEqual({ id: 7 });
  });
});

it('lists every wrong use at boot', async () => {
  class Dto {}
  @ResilientClient({ name: 'shop', url: await deadUrl() })
  class Shop {
    @Get() @Returns(Dto as never) dto(): Promise<void> {
      return remote();
    }
    @Get() @Returns(undefined as never) missing(): Promise<void> {
      return remote();
    }
    @Get() @Streamed() @Returns(String) checked(): Promise<void> {
      return remote();
    }
    @Get() @Streamed() @Resilient({ cache: { scope: 'request' } }) cached(): Promise<void> {
      return remote();
    }
    @Get('items/:id?') optional(): Promise<void> {
      return remote();
    }
    @FullResponse() noRoute() {}
  }
  @ResilientClient({ name: 'shop', passThrough: [200], key: '' })
  class Other {
    @Get() get(): Promise<void> {
      return remote();
    }
  }
  @Controller()
  class Routes {
    @Get() @Returns(String) get() {}
  }
  const { mistakes } = await errorOf(
    startContext({ providers: [Shop, Other], controllers: [Routes] }),
  );
  expect(mistakes.toSorted()).toEqual(
    [
      'Other @ResilientClient: key must be',
      'Other @ResilientClient: passThrough.0 must be a status',
      'Routes.get: @Returns goes on a method with a route decorator, in a @ResilientClient',
      'Shop.cached: cache cannot keep a reply that is @Streamed',
      'Shop.checked: @Returns cannot check a reply that is @Streamed',
      'Shop.dto: @Returns takes a Standard Schema',
      'Shop.missing: @Returns takes a Standard Schema',
      'Shop.noRoute: @FullResponse goes on a method with a route decorator',
      'Shop.optional: its route must be one path',
    ].map((start) => expect.stringContaining(start)),
  );
});
