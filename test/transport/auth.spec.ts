import { Injectable } from '@nestjs/common';
import { currentCall } from 'nestjs-breakwater';
import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { errorOf, expectSoon, json, startUpstream, status } from '../http/support.js';
import { startContext } from '../support/app.js';
import { CALLERS, countingTokens, startCaller, streamOf } from './support.js';

async function startGuarded() {
  const state = { valid: 'token-1', saved: [] as string[] };
  const upstream = await startUpstream((response, seen) => {
    if (seen.headers.authorization !== `Bearer ${state.valid}`) return status(401)(response, seen);
    if (seen.method === 'POST') state.saved.push(seen.body);
    return json('ok')(response, seen);
  });
  return Object.assign(state, { upstream, urls: [upstream.url] });
}

describe.each(CALLERS)('auth through %s', (caller) => {
  it('rotates a token under 50 GETs and POSTs, with one fetch and no lost or double write', async () => {
    const guarded = await startGuarded();
    const auth = countingTokens();
    const { send } = await startCaller(caller, { urls: guarded.urls, auth });
    await send();
    guarded.valid = 'token-2';
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, n) => (n % 2 ? send('post', `n${n}`) : send())),
    );
    expect(replies.filter((reply) => reply.status !== 200)).toEqual([]);
    expect(auth.fetches).toBe(2);
    expect(guarded.saved).toHaveLength(25);
    expect(new Set(guarded.saved).size).toBe(25);
  });

  it('replays once only, and never a stream', async () => {
    const guarded = await startGuarded();
    guarded.valid = 'none';
    const { send } = await startCaller(caller, { urls: guarded.urls, auth: countingTokens() });
    expect(await send()).toMatchObject({ status: 401 });
    expect(guarded.upstream.seen).toHaveLength(2);
    expect(await send('put', streamOf('a'))).toMatchObject({ status: 401 });
    expect(guarded.upstream.seen).toHaveLength(3);
  });

  it('keeps the token from another host, whose 401 replays nothing', async () => {
    const other = await startUpstream(status(401));
    const upstream = await startUpstream(status(303, { location: other.url }));
    const { send } = await startCaller(caller, { urls: [upstream.url], auth: countingTokens() });
    expect(await send('post', 'pay')).toMatchObject({ status: 401 });
    expect(upstream.seen).toMatchObject([{ headers: { authorization: 'Bearer token-1' } }]);
    expect(JSON.stringify(other.seen)).not.toContain('token-1');
  });

  it('keeps the token out of errors and logs', async () => {
    const upstream = await startUpstream((response) => response.socket!.resetAndDestroy());
    const { send, logs } = await startCaller(caller, {
      urls: [upstream.url],
      auth: countingTokens(),
    });
    const error = await errorOf(send());
    expect(inspect(error, { depth: 8 }) + JSON.stringify(error) + logs.join()).not.toContain(
      'token-1',
    );
  });

  it('leaves alone a request that has its own authorization', async () => {
    const upstream = await startUpstream(status(401));
    const auth = countingTokens();
    const headers = { Authorization: 'Bearer mine' };
    await (await startCaller(caller, { urls: [upstream.url], auth, headers })).send();
    expect(upstream.seen).toMatchObject([{ headers: { authorization: 'Bearer mine' } }]);
    expect(auth.fetches).toBe(0);
  });
});

it('renews ahead of expiry, and keeps the old token while the source is down', async () => {
  const upstream = await startUpstream();
  let answer = async () => ({ token: 'old', expiresIn: '1h' });
  const { send, clock, logs } = await startCaller('a client', {
    urls: [upstream.url],
    auth: () => answer(),
  });
  await send();
  answer = () => Promise.reject(new Error('secret=abc'));
  await clock.advance('56m');
  await send();
  answer = async () => ({ token: 'new', expiresIn: '1h' });
  await clock.advance('2s');
  await send();
  await send();
  expect(upstream.seen.map(({ headers }) => headers.authorization)).toEqual(
    ['old', 'old', 'old', 'new'].map((token) => `Bearer ${token}`),
  );
  expect(logs.join()).toContain('shop: the token fetch failed (Error)');
  expect(logs.join()).not.toContain('secret');
});

it("fetches outside any caller's time, so that a later caller gets the token", async () => {
  const upstream = await startUpstream();
  const calls: unknown[] = [];
  const auth = async () => {
    calls.push(currentCall());
    await app.clock.sleep('1500ms');
    return { token: 'slow' };
  };
  const app = await startCaller('a client', { urls: [upstream.url], auth });
  const first = errorOf(app.send());
  await app.clock.advance('1200ms');
  expect(await first).toMatchObject({ code: 'TIMEOUT' });
  const second = app.send();
  await app.clock.advance('300ms');
  expect(await second).toMatchObject({ status: 200 });
  expect(calls).toEqual([undefined]);
  expect(upstream.seen).toHaveLength(1);
});

it('gives up a token fetch after 10 s, and tries again for the next call', async () => {
  const upstream = await startUpstream();
  const signals: AbortSignal[] = [];
  const auth = (signal: AbortSignal) =>
    signals.push(signal) === 1 ? new Promise<never>(() => {}) : { token: 'a' };
  const { send, clock } = await startCaller('a client', {
    urls: [upstream.url],
    auth,
    timeout: '1m',
  });
  const failed = errorOf(send('post'));
  await expectSoon(() => signals.length).toBe(1);
  await clock.advance('10s');
  expect(await failed).toMatchObject({ code: 'REMOTE_ERROR', started: false });
  expect(signals[0]!.aborted).toBe(true);
  expect(await send()).toMatchObject({ status: 200 });
});

it('takes a provider, and stops the boot if no module provides it', async () => {
  @Injectable()
  class ShopTokens {
    fetchToken = () => ({ token: 'provided' });
  }
  const upstream = await startUpstream();
  const shop = { urls: [upstream.url], auth: ShopTokens };
  const imports = [{ module: class Tokens {}, providers: [ShopTokens] }];
  const { resilience } = await startContext({ options: { services: { shop } }, imports });
  await resilience.createFetch({ key: 'shop' })('http://shop/');
  expect(upstream.seen[0]!.headers.authorization).toBe('Bearer provided');
  await expect(startCaller('a client', shop)).rejects.toThrow(
    'services.shop.auth ShopTokens is not a provider of any module',
  );
});

it('lets the source ask the same service for the token', async () => {
  const upstream = await startUpstream(json('issued'));
  const auth = async () => ({ token: await app.client.post('credentials') });
  const app: any = await startCaller('createFetch', { urls: [upstream.url], auth });
  await app.send();
  expect(upstream.seen.map(({ headers }) => headers.authorization)).toEqual([
    undefined,
    'Bearer issued',
  ]);
});

it('sends the token with later requests of work that the source left running', async () => {
  const upstream = await startUpstream();
  let background!: Promise<unknown>;
  const auth = () => {
    background = app.clock.sleep(10).then(() => app.send());
    return { token: 'a' };
  };
  const app: any = await startCaller('a client', { urls: [upstream.url], auth });
  await app.send();
  await app.clock.advance(10);
  await background;
  expect(upstream.seen.map(({ headers }) => headers.authorization)).toEqual([
    'Bearer a',
    'Bearer a',
  ]);
});
