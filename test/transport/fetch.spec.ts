import { FetchHealthIndicator, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import type { FetchOptions } from 'nestjs-breakwater';
import { Agent } from 'undici';
import { expect, it, onTestFinished, vi } from 'vitest';
import {
  deadUrl,
  errorOf,
  expectSoon,
  hang,
  json,
  startUpstream,
  status,
  type Behaviour,
} from '../http/support.js';
import { startContext } from '../support/app.js';

async function start(behave: Behaviour, options: Partial<FetchOptions> = {}, realTime = false) {
  const upstream = await startUpstream(behave);
  const services = { shop: { urls: [`${upstream.url}/base`], headers: { 'x-key': 'secret' } } };
  const app = await startContext({ options: { services }, realTime });
  const fetch = app.resilience.createFetch({ key: 'shop', ...options });
  return { ...app, upstream, fetch, counts: () => app.resilience.command('shop').stats().counts };
}

it('gives a standard Response from a named service', async () => {
  const { fetch, upstream } = await start(json({ id: 7 }, 201, { 'set-cookie': ['a=1', 'b=2'] }));
  const response = await fetch(new URL('http://shop/items/7?a=b#top'), {
    headers: { 'X-Mine': '1' },
  });
  expect(response).toBeInstanceOf(Response);
  expect(response).toMatchObject({
    status: 201,
    statusText: 'Created',
    url: 'http://shop/items/7?a=b',
  });
  expect(response.headers.getSetCookie()).toEqual(['a=1', 'b=2']);
  expect(await response.json()).toEqual({ id: 7 });
  expect(upstream.seen).toMatchObject([
    {
      url: '/base/items/7?a=b',
      headers: { 'x-mine': '1', 'x-key': 'secret', 'x-request-timeout': '900' },
    },
  ]);
});

it('sends to other hosts directly, with no header of ours', async () => {
  const { fetch, upstream } = await start(json('ok'));
  expect(await (await fetch(`${upstream.url}/direct`)).json()).toBe('ok');
  expect(Object.keys(upstream.seen[0]!.headers).filter((name) => name.startsWith('x-'))).toEqual(
    [],
  );
  expect(await (await fetch('data:,text')).text()).toBe('text');
  expect(await errorOf(fetch(await deadUrl()))).toMatchObject({
    reason: 'ECONNREFUSED',
    started: false,
  });
});

it('sends each kind of body as fetch does', async () => {
  const { fetch, upstream } = await start(json('ok'));
  const bodies = () => [
    'é',
    new URLSearchParams({ a: 'b c' }),
    new Blob(['b'], { type: 'a/b' }),
    new Uint8Array([65]),
    Readable.toWeb(Readable.from([Buffer.from('s')])),
  ];
  const sentBy = async (send: typeof fetch, wrap: boolean) => {
    for (const body of bodies()) {
      const init = { method: 'POST', body, duplex: 'half' } as RequestInit;
      await (wrap ? send(new Request(upstream.url, init)) : send(upstream.url, init));
    }
    return upstream.seen
      .splice(0)
      .map(({ body, headers }) => [body, headers['content-type'], headers['content-length']]);
  };
  const expected = await sentBy(globalThis.fetch, false);
  expect(await sentBy(fetch, false)).toEqual(expected);
  expect(await sentBy(fetch, true)).toEqual(expected);

  const form = new FormData();
  form.set('name', 'Ann');
  await fetch('http://shop/', { method: 'POST', body: form });
  const { body, headers } = upstream.seen[0]!;
  const parsed = await new Response(body, {
    headers: { 'content-type': headers['content-type']! },
  }).formData();
  expect(parsed.get('name')).toBe('Ann');
});

it.each([
  [500, 1],
  [408, 1],
  [429, 1],
  [404, 0],
  [304, 0],
  [204, 0],
])('returns a %i, and counts %i failures', async (code, failure) => {
  const { fetch, counts } = await start(status(code));
  expect((await fetch('http://shop/')).status).toBe(code);
  expect(counts()).toMatchObject({ failure });
});

it('answers a 5xx with the fallback, but not a 404', async () => {
  const { fetch, upstream } = await start(status(500), { fallback: () => Response.json('spare') });
  expect(await (await fetch('http://shop/')).json()).toBe('spare');
  upstream.behave = status(404);
  expect(await (await fetch('http://shop/')).json()).toEqual({ code: 404 });
});

it('retries a GET, and neither a POST nor a stream', async () => {
  const { fetch, upstream } = await start(status(500), { retry: { attempts: 3, delay: 1 } }, true);
  await fetch('http://shop/');
  await fetch('http://shop/', { method: 'POST', body: 'pay' });
  await fetch('http://shop/', {
    method: 'PUT',
    body: Readable.from(['a']),
    duplex: 'half',
  } as never);
  expect(upstream.seen.map(({ method }) => method)).toEqual(['GET', 'GET', 'GET', 'POST', 'PUT']);
});

it('aborts its request at the timeout', async () => {
  const { fetch, upstream, clock } = await start(hang, { timeout: '2s' });
  const failed = errorOf(fetch('http://shop/'));
  await upstream.received(1);
  await clock.advance('2s');
  expect(await failed).toMatchObject({ code: 'TIMEOUT', started: true });
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
});

it("follows the caller's signal, before the headers and after them", async () => {
  const { fetch, upstream, counts } = await start(hang, { fallback: () => new Response() });
  const [early, late] = [new AbortController(), new AbortController()];
  const failed = errorOf(fetch('http://shop/', { signal: early.signal }));
  await upstream.received(1);
  early.abort();
  expect(await failed).toMatchObject({ name: 'AbortError' });

  upstream.behave = (response) => response.write('part');
  const response = await fetch(new Request('http://shop/', { signal: late.signal }));
  late.abort();
  expect(await errorOf(response.text())).toMatchObject({ name: 'AbortError' });
  await expectSoon(() => upstream.seen.map(({ aborted }) => aborted)).toEqual([true, true]);
  expect(counts()).toMatchObject({ failure: 0 });
});

it('follows redirects as the request says', async () => {
  const { fetch, upstream } = await start((response, seen) =>
    (seen.url === '/moved' ? json('there') : status(302, { location: '/moved' }))(response, seen),
  );
  expect(await fetch(upstream.url)).toMatchObject({
    redirected: true,
    url: `${upstream.url}/moved`,
  });
  expect(await fetch(upstream.url, { redirect: 'manual' })).toMatchObject({ status: 302 });
  expect(await errorOf(fetch(upstream.url, { redirect: 'error' }))).toBeInstanceOf(TypeError);
});

it('decompresses, and then drops the headers that no longer hold', async () => {
  const { fetch } = await start((response) =>
    response.setHeader('content-encoding', 'gzip').end(gzipSync('text')),
  );
  const response = await fetch('http://shop/');
  expect(await response.text()).toBe('text');
  expect([...response.headers.keys()].filter((name) => name.startsWith('content-'))).toEqual([]);
  expect((await fetch('http://shop/', { method: 'HEAD' })).body).toBeNull();
});

it('passes on no stale length, host or priority', async () => {
  const { fetch, upstream } = await start(json('ok'));
  const headers = {
    host: 'gateway',
    'content-length': '999',
    'x-request-priority': 'critical',
    connection: 'upgrade',
  };
  await fetch('http://shop/', { method: 'POST', body: 'ab', headers });
  expect(upstream.seen[0]!.headers).toMatchObject({
    host: new URL(upstream.url).host,
    'content-length': '2',
  });
  expect(upstream.seen[0]!.headers).not.toHaveProperty('x-request-priority');
});

it('caches a GET, with a Response for each caller, and never a POST', async () => {
  const { fetch, upstream } = await start(json('ok'), {
    cache: { ttl: '1m', keyBy: (url, { headers }) => `${url} ${headers.authorization}` },
  });
  const read = async (init?: RequestInit) => (await fetch('http://shop/', init)).json();
  expect(await Promise.all([read(), read()])).toEqual(['ok', 'ok']);
  await read();
  await read({ headers: { authorization: 'another user' } });
  await read({ method: 'POST' });
  await read({ method: 'POST' });
  expect(upstream.seen.map(({ method }) => method)).toEqual(['GET', 'GET', 'POST', 'POST']);
});

it('refuses a wrong option when it is made', async () => {
  const { resilience } = await startContext();
  expect(() => resilience.createFetch({ key: 'a', timout: 1 } as never)).toThrow(
    'timout is not an option',
  );
});

it('lets a quiet stream live for its own idleTimeout', async () => {
  const { fetch, upstream, clock } = await start((response) => response.flushHeaders(), {
    idleTimeout: '5m',
  });
  const failed = errorOf((await fetch(upstream.url)).text());
  await clock.advance('5m');
  expect((await failed).reason).toBe('the reply stalled for idleTimeout (300000 ms)');
});

it("takes a request's own dispatcher, though it has the interface of undici 6", async () => {
  const { fetch, upstream } = await start((response) => response.end(Buffer.alloc(1e6)));
  const agent = new Agent();
  onTestFinished(() => agent.destroy());
  const dispatch = vi.fn((options, { onConnect, onHeaders, onData, onComplete, onError }) =>
    agent.dispatch(options, { onConnect, onHeaders, onData, onComplete, onError }),
  );
  const response = await fetch(upstream.url, { dispatcher: { dispatch } as never });
  expect((await response.arrayBuffer()).byteLength).toBe(1e6);
  expect(dispatch).toHaveBeenCalledOnce();
});

it("balances the pingCheck of Terminus's FetchHealthIndicator", async () => {
  const upstream = await startUpstream();
  // Were it not balanced, this name would stay on loopback and find nothing.
  const services = { localhost: { urls: [await deadUrl(), upstream.url] } };
  const { app } = await startContext({ imports: [TerminusModule], options: { services } });
  const url = (await deadUrl()).replace('127.0.0.1', 'localhost');
  const ping = () => app.get(FetchHealthIndicator).pingCheck('shop', url);
  expect(await app.get(HealthCheckService).check([ping])).toMatchObject({ status: 'ok' });
  expect(upstream.seen).toHaveLength(1);
});

it('gives a clone the URL of its original', async () => {
  const { fetch } = await start(json(7));
  const copy = (await fetch('http://shop/items')).clone().clone();
  expect([copy.url, await copy.json()]).toEqual(['http://shop/items', 7]);
});

it('answers with the fallback when a rival attempt has sent the write', async () => {
  const fallback = () => new Response('spare');
  const { fetch, resilience, clock, upstream, counts } = await start(json(7), { fallback });
  const attempts: (() => void)[] = [];
  const replies: Promise<string>[] = [];
  const hedged = resilience.run({ key: 'outer', hedge: { after: 20 }, timeout: '1m' }, async () => {
    await new Promise<void>((resolve) => attempts.push(resolve));
    const reply = fetch('http://shop/', { method: 'POST' }).then((response) => response.text());
    replies.push(reply);
    return reply;
  });
  await clock.advance(20);
  for (const goOn of attempts) goOn();
  expect(await hedged).toBe('7');
  expect(await Promise.all(replies)).toEqual(['7', 'spare']);
  expect(upstream.seen).toHaveLength(1);
  expect(counts()).toMatchObject({ success: 1, rejected: 1, ignored: 0 });
});
