import {
  BadRequestException,
  Body,
  Delete,
  Get,
  Header,
  Headers,
  Injectable,
  NotFoundException,
  Param,
  Post,
  Query,
  Scope,
} from '@nestjs/common';
import fc from 'fast-check';
import {
  CommandTimeoutError,
  remote,
  RemoteCallError,
  Resilient,
  ResilientClient,
  type ResilientClientOptions,
} from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { firstValueFrom, Observable } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { errorOf, expectSoon, hang, json, startShop, startUpstream, status } from './support.js';

async function start(options: Partial<ResilientClientOptions> = {}, providers: any[] = []) {
  const upstream = await startUpstream();
  @ResilientClient({ name: 'shop', url: upstream.url, ...options })
  class Products {
    @Get('products/:id')
    get(@Param('id') id: any, @Query('lang') lang?: any): Promise<any> {
      return remote(id, lang);
    }
    @Get('files/*path')
    @Header('X-Kind', 'file')
    search(
      @Param() params: object,
      @Query() query?: any,
      @Headers() headers?: object,
    ): Promise<any> {
      return remote(params, query, headers);
    }
    @Post('products')
    @Resilient({ timeout: '5s' })
    create(@Body() body: unknown, @Headers('Content-Type') type?: string): Promise<any> {
      return remote(body, type);
    }
    @Delete()
    remove(@Body('id') id: number, @Body('why') why: string): Promise<any> {
      return remote(id, why);
    }
    @Get('products')
    watch(): Observable<any> {
      return remote();
    }
  }
  const context = await startContext({ providers: [Products, ...providers] });
  const last = () => upstream.seen.at(-1)!;
  return { ...context, upstream, last, Products, client: context.app.get(Products) };
}

describe('requests', () => {
  it('carries any path or query value unchanged', async () => {
    const { client, last } = await start();
    const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((id) => !/^\.+$/.test(id));
    await fc.assert(
      fc.asyncProperty(text, async (value) => {
        await client.get(value, value);
        const url = new URL(last().url, 'http://127.0.0.1');
        expect(url.pathname.split('/').map(decodeURIComponent)).toEqual(['', 'products', value]);
        expect([...url.searchParams]).toEqual([['lang', value]]);
      }),
      { seed: 1, numRuns: 40, examples: [['a/b+c d%2F?é#&='], ['../x']] },
    );
  });

  it.each([undefined, null, '', '.', '..', {}, ['a'], '\ud800'])(
    'refuses the path value %j before sending, as the fault of the caller',
    async (id) => {
      const { client, upstream, resilience } = await start();
      const error = await errorOf(client.get(id));
      expect(error).toBeInstanceOf(BadRequestException);
      expect(error.message).toContain('the path value "id"');
      expect(upstream.seen).toEqual([]);
      expect(resilience.command('Products.get').stats().counts.ignored).toBe(1);
    },
  );

  it('fills wildcards and whole objects, behind the prefix', async () => {
    const { client, last } = await start({ path: '/v1/' });
    const query = { tag: ['a', 'b'], none: undefined, zero: 0, at: new Date(0) };
    await client.search({ path: 'a b/c' }, query, { 'X-Id': 7, host: 'x', 'content-length': 9 });
    expect(last().url).toBe('/v1/files/a%20b/c?tag=a&tag=b&zero=0&at=1970-01-01T00%3A00%3A00.000Z');
    expect(last().headers).toMatchObject({ 'x-id': '7', 'x-kind': 'file' });
    expect(last().headers.host).toMatch(/^127/);
    await client.search({ path: 'a' }, new URLSearchParams('a=1&a=2'));
    expect(last().url).toBe('/v1/files/a?a=1&a=2');
    await client.remove(1, 'old');
    expect(last()).toMatchObject({ method: 'DELETE', url: '/v1/', body: '{"id":1,"why":"old"}' });
    await expect(client.search({ path: 'a/../b' })).rejects.toThrow('only dots');
    await expect(client.search({ path: 'a' }, { deep: {} })).rejects.toThrow('is an object');
  });

  const FORM = 'application/x-www-form-urlencoded';
  it.each([
    [{ a: 'é' }, undefined, 'application/json', '{"a":"é"}'],
    [0, undefined, 'application/json', '0'],
    ['hi', undefined, 'text/plain; charset=utf-8', 'hi'],
    [Buffer.from('hi'), undefined, 'application/octet-stream', 'hi'],
    [new Blob(['hi'], { type: 'text/csv' }), undefined, 'text/csv', 'hi'],
    [new URLSearchParams({ a: 'b' }), undefined, FORM, 'a=b'],
    [{ a: 'b c' }, FORM, FORM, 'a=b%20c'],
    [undefined, undefined, undefined, ''],
  ])('encodes the body %o', async (body, given, type, sent) => {
    const { client, last } = await start();
    await client.create(body, given);
    expect([last().headers['content-type'], last().body]).toEqual([type, sent]);
  });

  it('sends FormData as multipart', async () => {
    const { client, last } = await start();
    const form = new FormData();
    form.set('a', 'b');
    await client.create(form);
    const headers = { 'content-type': last().headers['content-type']! };
    expect([...(await new Response(last().body, { headers }).formData())]).toEqual([['a', 'b']]);
  });

  it('refuses a body or a header that cannot be sent', async () => {
    const { client, upstream, resilience } = await start();
    await expect(client.create({ file: Readable.from('a') })).rejects.toThrow('a stream');
    await expect(client.create({ price: NaN })).rejects.toThrow('JSON');
    await expect(client.create({}, 'a\r\nb: c')).rejects.toThrow('invalid content-type header');
    expect(upstream.seen).toEqual([]);
    expect(resilience.command('Products.create').stats().counts.ignored).toBe(3);
  });

  it("runs each client's header function once, in its caller's context", async () => {
    const user = new AsyncLocalStorage<string>();
    const runs: string[] = [];
    const headersOf = (name: string) => async () => (runs.push(name), { [name]: user.getStore() });
    const [a, b] = [
      await start({ headers: headersOf('a') }),
      await start({ headers: headersOf('b') }),
    ];
    await Promise.all(['ann', 'bob'].map((name) => user.run(name, () => a.client.get(name))));
    await user.run('cy', () => b.client.get('cy'));
    expect(runs).toEqual(['a', 'a', 'b']);
    for (const { url, headers } of a.upstream.seen)
      expect(url).toBe(`/products/${String(headers.a)}`);
    expect([b.last().headers.a, b.last().headers.b]).toEqual([undefined, 'cy']);
  });

  it('is lazy when declared as an Observable, and aborts when unsubscribed', async () => {
    const { client, upstream } = await start();
    const stream = client.watch();
    expect([await firstValueFrom(stream), await firstValueFrom(stream)]).toEqual(['ok', 'ok']);
    upstream.behave = hang;
    const subscription = stream.subscribe();
    await upstream.received(3);
    subscription.unsubscribe();
    await expectSoon(() => upstream.seen[2]!.aborted).toBe(true);
  });

  it('closes the connection when it times out', async () => {
    const { client, upstream, clock, resilience } = await start();
    upstream.behave = hang;
    const call = errorOf(client.get(1));
    await upstream.received(1);
    await clock.advance(1000);
    expect(await call).toBeInstanceOf(CommandTimeoutError);
    await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
    expect(resilience.command('Products.get').stats().active).toBe(0);
  });

  it('sends nothing if it is cancelled while connecting', async () => {
    const { client, upstream } = await start();
    client.watch().subscribe().unsubscribe();
    await client.get(1);
    expect(upstream.seen.map(({ url }) => url)).toEqual(['/products/1']);
  });

  it('fails clearly on a plain new', async () => {
    const { Products } = await start();
    expect(() => new Products().get(1)).toThrow(/no request was sent.*Nest creates as a provider/);
  });
});

describe('replies', () => {
  async function answeredWith(headers: object, body: string | Buffer, options = {}, code = 200) {
    const { client, upstream } = await start(options);
    upstream.behave = (response) => response.writeHead(code, { ...headers }).end(body);
    return client.get(1);
  }

  it.each([
    ['application/json', '\ufeff{"a":"é"}', { a: 'é' }],
    ['application/problem+json; charset=utf-8', 'null', null],
    ['application/json', '', undefined],
    ['text/plain', '12', '12'],
    ['text/html; charset=latin1', Buffer.from('é', 'latin1'), 'é'],
    ['application/xml', '<a/>', '<a/>'],
    ['application/json;charset=ISO-8859-1', Buffer.from('"é"', 'latin1'), 'é'],
    ['application/pdf;charset=UTF-8', Buffer.from([0, 255]), Buffer.from([0, 255])],
    ['application/octet-stream; charset=binary', Buffer.from([255]), Buffer.from([255])],
    ['image/png', Buffer.from([0, 255]), Buffer.from([0, 255])],
  ])('decodes %s', async (type, body, expected) => {
    expect(await answeredWith({ 'content-type': type }, body)).toEqual(expected);
  });

  it.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('decompresses %s within the size limit', async (encoding, compress) => {
    const headers = { 'content-type': 'text/plain', 'content-encoding': encoding };
    const reply = (size: number) =>
      answeredWith(headers, compress('a'.repeat(size)), { maxResponseSize: 1000 });
    expect(await reply(1000)).toHaveLength(1000);
    await expect(reply(1001)).rejects.toThrow('larger than maxResponseSize (1000 bytes)');
    await expect(answeredWith(headers, 'not compressed')).rejects.toThrow('decompressed');
  });

  it.each([{ 'content-length': 5000 }, {}])(
    'hangs up on a reply past the limit: %j',
    async (headers) => {
      const { client, upstream } = await start({ maxResponseSize: 1000 });
      upstream.behave = (response) => response.writeHead(200, headers).write('a'.repeat(1001));
      await expect(client.get(1)).rejects.toThrow('larger than maxResponseSize');
      await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
    },
  );

  it('refuses broken JSON without quoting it, but keeps the status of an error', async () => {
    const headers = { 'content-type': 'application/json' };
    const error = await errorOf(answeredWith(headers, 'secret'));
    expect(error.message).toBe('Products.get failed upstream: the reply is not valid JSON');
    expect((await errorOf(answeredWith(headers, 'gone', {}, 404))).upstream.status).toBe(404);
  });
});

describe('redirects', () => {
  it.each([
    [301, 'GET', ''],
    [303, 'GET', ''],
    [307, 'POST', 'hi'],
  ])('follows %i on the same host with its headers', async (code, method, body) => {
    const { client, upstream, last } = await start({ headers: { authorization: 'token' } });
    upstream.behave = (response, seen) =>
      (seen.url === '/moved' ? json('there') : status(code, { location: 'moved' }))(response, seen);
    expect(await client.create('hi')).toBe('there');
    expect(last()).toMatchObject({ method, body, headers: { authorization: 'token' } });
  });

  it('gives up on a loop', async () => {
    const { client, upstream } = await start();
    upstream.behave = status(302, { location: '/again' });
    expect((await errorOf(client.get(1))).upstream.status).toBe(302);
    expect(upstream.seen).toHaveLength(6);
  });
});

describe('errors and fallbacks', () => {
  it.each([Scope.DEFAULT, Scope.TRANSIENT])('uses a fallback class in scope %i', async (scope) => {
    @Injectable({ scope })
    class Spare {
      readonly name = 'spare';
      get(id: string, lang: string, error: RemoteCallError) {
        return [this.name, id, lang, error.upstream];
      }
    }
    const { client, upstream } = await start({ fallback: Spare }, [Spare]);
    upstream.behave = status(500);
    const reply = { status: 500, body: { code: 500 } };
    expect(await client.get('7')).toEqual(['spare', '7', undefined, reply]);
    await expect(client.create({})).rejects.toBeInstanceOf(RemoteCallError);
    upstream.behave = status(404);
    expect((await errorOf(client.get('7'))).upstream.status).toBe(404);
  });

  it('judges a mapped error by the real reply', async () => {
    class NoSuchProduct extends Error {}
    const { client, upstream, resilience } = await start({
      mapError: ({ upstream: reply }) => {
        if (reply.status === 404) throw new NoSuchProduct();
        return reply.status === 500 ? new NotFoundException() : undefined;
      },
    });
    for (const [code, type] of [
      [404, NoSuchProduct],
      [500, NotFoundException],
      [429, RemoteCallError],
    ] as const) {
      upstream.behave = status(code);
      await expect(client.get(1)).rejects.toBeInstanceOf(type);
      const { ignored } = resilience.command('Products.get').stats().counts;
      expect(ignored).toBe(1);
    }
    expect(resilience.command('Products.get').stats().counts.failure).toBe(2);
  });

  it('honours the Retry-After of a reply whose error was mapped', async () => {
    let mapped = false;
    const { client, upstream, clock } = await start({
      timeout: '10s',
      retry: true,
      mapError: () => ((mapped = true), new NotFoundException()),
    });
    upstream.behave = status(503, { 'retry-after': '3' });
    const call = client.get(1);
    await expectSoon(() => mapped).toBe(true);
    upstream.behave = (response) => response.end();
    const before = clock.now();
    await clock.advance(2999);
    await client.create({});
    expect(upstream.seen.map(({ method }) => method)).toEqual(['GET', 'POST']);
    await clock.advance(1);
    await call;
    expect(upstream.seen[2]!.headers['x-request-timeout']).toBe(String(6750 - before));
  });

  it('retries a GET but not a POST, and shows a token nowhere', async () => {
    const upstream = await startUpstream();
    upstream.behave = (...args) => (upstream.seen.length === 2 ? json('ok') : status(503))(...args);
    const url = upstream.url.replace('//', '//user:dummy-token@');
    const { client, logs, resilience, instances } = await startShop(
      { realTime: true, options: { services: { shop: { urls: [url] } } } },
      { timeout: '20s', retry: { delay: 1 }, headers: { 'x-key': 'dummy-token' } },
    );
    const events: unknown[] = [];
    resilience.events$.subscribe((event) => events.push(event));
    expect(await client.get()).toBe('ok');
    const errors = [await errorOf(client.post({}))];
    expect(upstream.seen.map(({ method }) => method)).toEqual(['GET', 'GET', 'POST']);
    expect(upstream.seen[0]!.headers.authorization).toBe(`Basic ${btoa('user:dummy-token')}`);
    await upstream.stop();
    errors.push(await errorOf(client.get()));
    const shown = inspect([errors, logs, events, instances()], { depth: 20, showHidden: true });
    expect(shown).toContain('ECONNREFUSED');
    expect(shown).not.toContain('dummy-token');
  });
});
