import { Body, Get, Headers, HttpException, Param, Post, Query } from '@nestjs/common';
import fc from 'fast-check';
import FormDataStream from 'form-data';
import { remote, Resilient } from 'nestjs-breakwater';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { errorOf, expectSoon, type Seen } from '../http/support.js';
import { startStub } from '../support/stub.js';
import { startClient } from './support.js';

async function start(options = {}) {
  class Shop {
    @Post('items')
    @Resilient({ fallback: () => 'spare' })
    send(@Body() body: unknown, @Headers() headers?: object): Promise<any> {
      return remote(body, headers);
    }
    @Get('items?api-version=2&next=http://a/b:c')
    find(@Query() query?: object, @Headers() headers?: object): Promise<any> {
      return remote(query, headers);
    }
    @Get('c++/:id\\:undo/a:1/é')
    odd(@Param('id') id: string): Promise<any> {
      return remote(id);
    }
  }
  const started = await startClient(Shop, options);
  started.upstream.behave = (response, { body }) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(body.startsWith('--') ? '' : body);
  return started;
}

const formIn = ({ body, headers }: Seen) =>
  new Response(body, { headers: { 'content-type': headers['content-type']! } }).formData();

describe('JSON', () => {
  it('sends any bigint as a number, and reads it back exactly', async () => {
    const { client, last } = await start();
    await fc.assert(
      fc.asyncProperty(fc.bigInt(), fc.jsonValue({ maxDepth: 2 }), async (id, other) => {
        const reply = await client.send({ id, other: [JSON.stringify(other)] });
        expect(last().body).toContain(`{"id":${id},`);
        expect(reply).toEqual({
          id: Number.isSafeInteger(Number(id)) ? Number(id) : String(id),
          other: [JSON.stringify(other)],
        });
      }),
      {
        seed: 1,
        numRuns: 40,
        examples: [
          [2n ** 53n + 1n, 0],
          [1n - 2n ** 53n, 0],
        ],
      },
    );
  });

  it('reads all else beside a long integer as JSON.parse does', async () => {
    const { client } = await start();
    const rest = '"a":1,"a":2,"__proto__":{"x":1},"f":0.30000000000000004,"e":1e300,"s":"\\u00e9"';
    const reply = await client.send(`{"id":[-9007199254740993],${rest}}`);
    expect(reply).toEqual(JSON.parse(`{"id":["-9007199254740993"],${rest}}`));
    expect(reply.x).toBeUndefined();
    expect(await client.send('9007199254740993')).toBe('9007199254740993');
  });

  it('sends a Set as a list and a Map as an object, at any depth', async () => {
    const { client } = await start();
    class Order {
      tags = new Set(['a']);
      lines = [new Map([[1, { toJSON: () => new Set([2n]) }]])];
      at = new Date(0);
      none = undefined;
    }
    expect(await client.send(new Order())).toEqual({
      tags: ['a'],
      lines: [{ 1: [2] }],
      at: '1970-01-01T00:00:00.000Z',
    });
    expect(await client.send(new Set([1]))).toEqual([1]);
  });

  const circular: any = { secret: 'secret' };
  circular.self = circular;
  it.each([
    ['Blob', { file: new Blob(['secret']) }],
    ['Promise', { price: Promise.resolve(1) }],
    ['Promise', Promise.resolve({})],
    ['Error', [new Error('secret')]],
    ['NaN', { price: NaN }],
    ['an invalid date', { at: new Date(NaN) }],
    ['keys are objects', new Map([[{}, 1]])],
    ['circular', circular],
    ['function', () => 1],
  ])('refuses a body with %s as a mistake that no fallback hides', async (why, body) => {
    const { client, upstream, counts } = await start();
    const error = await errorOf(client.send(body));
    expect(error).not.toBeInstanceOf(HttpException);
    expect(error.message).toContain(why);
    expect(error.message).not.toContain('secret');
    expect(upstream.seen).toEqual([]);
    expect(counts('Shop.send')).toMatchObject({ ignored: 1, failure: 0 });
  });
});

describe('forms', () => {
  it('sends an object under a multipart header as a form', async () => {
    const { client, last } = await start();
    const fields = { file: new File(['hi'], 'a.txt'), raw: Buffer.from('b'), tag: new Set([1, 2]) };
    await client.send(fields, { 'Content-Type': 'multipart/form-data' });
    const form = await formIn(last());
    const file = form.get('file') as File;
    expect({ name: file.name, text: await file.text() }).toEqual({ name: 'a.txt', text: 'hi' });
    expect(await (form.get('raw') as File).text()).toBe('b');
    expect(form.getAll('tag')).toEqual(['1', '2']);
  });

  it.each([Buffer.from('hi'), Readable.from(['h', 'i'], { objectMode: false })])(
    'sends a form from the form-data package',
    async (content) => {
      const { client, last } = await start();
      const form = new FormDataStream();
      form.append('name', 'é');
      form.append('file', content, 'a.txt');
      await client.send(form);
      const received = await formIn(last());
      expect(received.get('name')).toBe('é');
      expect(await (received.get('file') as File).text()).toBe('hi');
    },
  );
});

it('outlives a form whose file fails to open, and then refuses to send the rest of it', async () => {
  const { client, resilience, upstream } = await start();
  const missing = createReadStream(new URL('no-such-file', import.meta.url));
  const form = new FormDataStream();
  form.append('file', missing, 'a.txt');
  resilience.command('Shop.send').force('open');
  expect(await client.send(form)).toBe('spare');
  await expectSoon(() => missing.closed).toBe(true);
  resilience.command('Shop.send').force(undefined);
  await expect(client.send(form)).rejects.toThrow('has ended or failed (ENOENT)');
  expect(upstream.seen).toEqual([]);
});

it('refuses an instance with only private fields, and sends an empty DTO', async () => {
  class Money {
    #cents = 5;
    get cents() {
      return this.#cents;
    }
  }
  class Page {
    declare number?: number;
    get skip() {
      return (this.number ?? 0) * 10;
    }
  }
  const { client } = await start();
  for (const body of [new Money(), { prices: [new Money()] }])
    await expect(client.send(body)).rejects.toThrow('only private fields');
  await expect(client.find(new Money())).rejects.toThrow('only private fields');
  expect(await client.send(new Page())).toEqual({});
});

describe('URLs and headers', () => {
  it.each([
    [new URLSearchParams('a=1'), 'application/x-www-form-urlencoded'],
    [new Blob(['1'], { type: 'image/png' }), 'image/png'],
  ])('labels %o with its own type, where JSON is the default', async (body, type) => {
    const { client, last, upstream } = await start({
      headers: { 'content-type': 'application/json' },
    });
    upstream.behave = (response) => response.end();
    await client.send(body);
    expect(last().headers['content-type']).toBe(type);
  });

  it("labels JSON as JSON when a headers function passes on an upload's type", async () => {
    const headers = () => ({ 'content-type': 'multipart/form-data; boundary=abc' });
    const { client, last } = await start({ headers });
    await client.send({ a: 1 });
    expect(last()).toMatchObject({
      body: '{"a":1}',
      headers: { 'content-type': 'application/json' },
    });
  });

  it('keeps a fixed query, and sends a Set as a list', async () => {
    const { client, last } = await start({ path: 'v1' });
    await client.find();
    expect(last().url).toBe('/v1/items?api-version=2&next=http://a/b:c');
    await client.find({ tag: new Set(['a', 'b']) });
    expect(last().url).toBe('/v1/items?api-version=2&next=http://a/b:c&tag=a&tag=b');
  });

  it('takes the other characters of a route as text', async () => {
    const { client, last } = await start();
    await client.odd('a:b');
    expect(last().url).toBe('/c++/a%3Ab:undo/a:1/%C3%A9');
  });

  it('refuses a header that would be sent as "[object Object]"', async () => {
    const { client } = await start();
    await expect(client.find({}, { 'x-user': {} })).rejects.toThrow('a header value is an object');
  });

  it('passes inbound headers on without those of the inbound message', async () => {
    const { client, last } = await start();
    const inbound = {
      'content-type': 'multipart/form-data; boundary=abc',
      'content-length': '9999',
      host: 'gateway',
      'x-request-priority': 'critical',
      'x-user': 'ann',
    };
    await client.send({ a: 1 }, inbound);
    expect(last().headers).toMatchObject({
      'content-type': 'application/json',
      'content-length': '7',
      host: expect.stringMatching(/^127/),
      'x-user': 'ann',
    });
    expect(last().headers).not.toHaveProperty('x-request-priority');
    await client.send(Buffer.from('1'), inbound);
    expect(last().headers['content-type']).toBe('application/octet-stream');
    await client.send(Buffer.from('--abc--'), inbound);
    expect(last().headers['content-type']).toBe(inbound['content-type']);
  });

  it('keeps the multipart type when the body is the inbound request itself', async () => {
    const { client, last } = await start();
    const gateway = await startStub(async (request, response) => {
      await client.send(request, request.headers);
      response.end();
    });
    const body = new FormData();
    body.set('a', 'b');
    await fetch(gateway.url, { method: 'POST', body });
    expect([...(await formIn(last()))]).toEqual([['a', 'b']]);
  });

  it('leaves the label of a text to the server, as Spring MVC needs', async () => {
    const { client, upstream } = await start();
    upstream.behave = (response, { headers }) => {
      const best = headers.accept!.split(',')[0]!;
      response.writeHead(200, { 'content-type': best.includes('*') ? 'text/plain' : best });
      response.end('123');
    };
    expect(await client.find()).toBe('123');
  });
});
