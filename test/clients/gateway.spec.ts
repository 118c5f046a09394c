import { Controller, Get, Headers, Param, Query, Req } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { json, startUpstream, status } from '../http/support.js';
import { PLATFORMS, startApp } from '../support/app.js';
import { startClient } from './support.js';

describe.each(PLATFORMS)('a gateway on %s', (platform) => {
  async function start(onClient?: number[], onService?: number[]) {
    const upstream = await startUpstream();
    @ResilientClient({ name: 'shop', passThrough: onClient })
    class Shop {
      @Get('items/:id')
      item(
        @Param('id') id: unknown,
        @Headers() headers?: object,
        @Query() query?: object,
      ): Promise<unknown> {
        return remote(id, headers, query);
      }
    }
    @Controller()
    class Routes {
      constructor(private readonly shop: Shop) {}
      @Get() get(@Headers() headers: object) {
        return this.shop.item('a', headers);
      }
      @Get('redacted') redacted() {
        return this.shop.item('a').catch((error) => {
          delete error.upstream.body.secret;
          throw error;
        });
      }
      @Get('bad-path') badPath() {
        return this.shop.item('..');
      }
      @Get('bad-query') badQuery() {
        return this.shop.item('a', {}, { nested: {} });
      }
    }
    const services = { shop: { urls: [upstream.url], passThrough: onService } };
    const app = await startApp(platform, {
      controllers: [Routes],
      providers: [Shop],
      options: { services },
    });
    return { ...app, upstream, command: app.resilience.command('Shop.item') };
  }

  it.each([
    ['client', [404, 503], [409]],
    ['service', undefined, [404, 503]],
  ])('passes on the statuses that the %s lists, and no others', async (_, onClient, onService) => {
    const { url, upstream, command } = await start(onClient, onService);
    upstream.behave = json({ why: 'gone' }, 404, { 'set-cookie': 'session=1' });
    const gone = await fetch(url);
    expect({ status: gone.status, body: await gone.json() }).toEqual({
      status: 404,
      body: { why: 'gone' },
    });
    expect(gone.headers.has('set-cookie')).toBe(false);
    upstream.behave = status(409);
    expect((await fetch(url)).status).toBe(502);
    upstream.behave = status(503, { 'retry-after': '7' });
    const busy = await fetch(url);
    expect({ status: busy.status, after: busy.headers.get('retry-after') }).toEqual({
      status: 503,
      after: '7',
    });
    expect(command.stats().counts).toMatchObject({ ignored: 2, failure: 1 });
  });

  it.each([
    ['text/plain; charset=utf-8', 'no such é'],
    ['application/problem+json; charset=utf-8', '["a"]'],
    ['application/octet-stream', 'bytes'],
    ['application/json; charset=utf-8', '{"id":9007199254740993,"price":1.10}'],
    ['application/json; charset=utf-8', '9007199254740993'],
  ])('passes on a body of %s as it came', async (type, body) => {
    const { url, upstream } = await start([404]);
    upstream.behave = (response) => response.writeHead(404, { 'content-type': type }).end(body);
    const reply = await fetch(url);
    expect({ type: reply.headers.get('content-type'), body: await reply.text() }).toEqual({
      type,
      body,
    });
  });

  it('passes on a body as our own code has changed it', async () => {
    const { url, upstream } = await start([404]);
    upstream.behave = json({ why: 'gone', secret: 1 }, 404);
    expect(await (await fetch(`${url}/redacted`)).json()).toEqual({ why: 'gone' });
  });

  it("answers a browser's reloads with 304, and keeps the circuit closed", async () => {
    const { url, upstream, command } = await start();
    upstream.behave = (response) => response.writeHead(304, { etag: '"v1"' }).end();
    for (let reload = 0; reload < 25; reload++) {
      const reply = await fetch(url, { headers: { 'if-none-match': '"v1"' } });
      expect({ status: reply.status, etag: reply.headers.get('etag') }).toEqual({
        status: 304,
        etag: '"v1"',
      });
    }
    expect((await fetch(url)).status).toBe(502);
    upstream.behave = status(300);
    expect((await fetch(url)).status).toBe(502);
    expect(command.stats().counts).toMatchObject({ ignored: 27, failure: 0 });
  });

  it("gives a 400 for a bad path value, and a logged 500 for the programmer's mistake", async () => {
    const { url, logs } = await start();
    expect((await fetch(`${url}/bad-path`)).status).toBe(400);
    expect((await fetch(`${url}/bad-query`)).status).toBe(500);
    expect(logs).toContainEqual(
      expect.stringMatching(/^error.*a query or form value is an object/),
    );
  });
});

it('gets JSON from a server that would rather send HTML, text or XML', async () => {
  @Controller()
  class Negotiating {
    @Get() get(@Req() request: { accepts(types: string[]): string }) {
      return { chosen: request.accepts(['html', 'text', 'xml', 'json']) };
    }
  }
  class Shop {
    @Get() get(): Promise<unknown> {
      return remote();
    }
  }
  const { url } = await startApp('express', { controllers: [Negotiating] });
  const { client } = await startClient(Shop, { url });
  expect(await client.get()).toEqual({ chosen: 'json' });
});
