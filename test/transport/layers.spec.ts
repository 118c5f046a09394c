import type { ClientRequest, SendRequest } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { errorOf, json, startUpstream, status } from '../http/support.js';
import { CALLERS, startCaller } from './support.js';

describe.each(CALLERS)('interceptors through %s', (caller) => {
  it('see the body as it will be sent, once however many instances are tried', async () => {
    const upstreams = [await startUpstream(status(503)), await startUpstream(status(503))];
    const seen: unknown[] = [];
    const sign = (request: ClientRequest, next: SendRequest) => {
      seen.push([request.method, request.path, request.body]);
      const headers = { ...request.headers, 'X-Signature': 'signed' };
      return next({ ...request, path: `${request.path}?v=2`, headers, body: 'a longer body' });
    };
    const urls = upstreams.map(({ url }) => url);
    const { send } = await startCaller(caller, { urls, interceptors: [sign] });
    expect(await send('put', 'body')).toMatchObject({ status: 503 });
    expect(seen).toEqual([['PUT', '/items', 'body']]);
    const sent = { url: '/items?v=2', headers: { 'x-signature': 'signed' }, body: 'a longer body' };
    expect(upstreams.map(({ seen }) => seen)).toMatchObject([[sent], [sent]]);
  });

  it('may replace a reply', async () => {
    const upstream = await startUpstream(status(404));
    const intercept = async (request: ClientRequest, next: SendRequest) => {
      const { status } = await next(request);
      return { status: 200, headers: {}, body: { was: status } };
    };
    const { send } = await startCaller(caller, {
      urls: [upstream.url],
      interceptors: [{ intercept }],
    });
    expect(await send()).toEqual({ status: 200, body: { was: 404 } });
  });
});

it("runs the service's interceptors around the client's, for each attempt", async () => {
  const upstream = await startUpstream(status(500));
  const order: string[] = [];
  const named = (name: string) => async (request: ClientRequest, next: SendRequest) => {
    order.push(name);
    const response = await next(request);
    upstream.behave = json('ok');
    return response;
  };
  const { send } = await startCaller(
    'a client',
    { urls: [upstream.url], interceptors: [named('a'), named('b')] },
    { realTime: true },
    { interceptors: [named('c')], retry: { attempts: 2, delay: 1 } },
  );
  expect(await send()).toMatchObject({ status: 200 });
  expect(order.join('')).toBe('abcabc');
});

it('names an interceptor that returns nothing', async () => {
  const upstream = await startUpstream();
  const forgetful = (async () => {}) as never;
  const { send } = await startCaller('a client', {
    urls: [upstream.url],
    interceptors: [forgetful],
  });
  expect((await errorOf(send())).message).toContain('An interceptor must return a response');
});

it('stops the boot for each wrong option', async () => {
  const shop = {
    urls: [],
    auth: 'abc',
    interceptors: [{}],
    passThrough: [200],
    dispatcher: {},
    idleTimeout: 'x',
    maxConnectionAge: -1,
  };
  const { mistakes } = await errorOf(startCaller('a client', shop as never));
  expect(mistakes.map((line: string) => /services\.shop\.(\w+)/.exec(line)?.[1])).toEqual(
    Object.keys(shop).slice(1),
  );
});
