import { HttpService } from '@nestjs/axios';
import { Controller, Get, Headers, Post } from '@nestjs/common';
import { OverloadedError, Priority, ResilienceService } from 'nestjs-breakwater';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { errorOf, json, loopbackHttp, startShop, startUpstream, status } from '../http/support.js';
import { startApp } from '../support/app.js';
import { CALLERS, startCaller } from './support.js';

const shed = status(503, { 'x-overloaded': '1', 'retry-after': '1' });

describe.each(CALLERS)('a shed request of %s', (caller) => {
  it('goes to another instance, though it is a POST', async () => {
    const upstreams = [await startUpstream(shed), await startUpstream()];
    const { send } = await startCaller(caller, { urls: upstreams.map(({ url }) => url) });
    expect([await send('post', 'a'), await send('post', 'b')]).toMatchObject([
      { status: 200 },
      { status: 200 },
    ]);
    expect(upstreams[0]!.seen).not.toEqual([]);
    expect(upstreams[1]!.seen).toHaveLength(2);
  });

  it('is a plain 503 after a redirect, since the first request may have done its work', async () => {
    const upstream = await startUpstream((response, seen) =>
      (seen.method === 'POST' ? status(303, { location: '/receipt' }) : shed)(response, seen),
    );
    const { send } = await startCaller(caller, { urls: [upstream.url, `${upstream.url}/second`] });
    expect(await send('post', 'pay')).toMatchObject({ status: 503 });
    expect(upstream.seen.map(({ method }) => method)).toEqual(['POST', 'GET']);
  });
});

it.each(['a client', 'HttpService'] as const)(
  'gives %s an OverloadedError for a shed request',
  async (caller) => {
    const upstream = await startUpstream(shed);
    const error = await errorOf(
      (await startCaller(caller, { urls: [upstream.url] })).send('post', 'a'),
    );
    expect(error).toBeInstanceOf(OverloadedError);
    expect(error).toMatchObject({ started: false, retryAfter: 1000 });
  },
);

it('gives createFetch a shed request as a 503 that counts against no circuit', async () => {
  const upstream = await startUpstream(shed);
  const { send, resilience } = await startCaller('createFetch', { urls: [upstream.url] });
  for (let call = 0; call < 25; call++) expect(await send()).toMatchObject({ status: 503 });
  expect(resilience.command('fetch').state).toBe('closed');
});

it("keeps an instance's notices out of the headers that a gateway could pass on", async () => {
  const upstream = await startUpstream(
    status(503, { 'x-overloaded': '1', 'x-draining': '1', 'x-other': '1' }),
  );
  const { fetch, http } = await startCaller('createFetch', { urls: [upstream.url] });
  const fetched = await fetch('http://shop/');
  const { headers } = await http.axiosRef.get('http://shop/', { validateStatus: null });
  for (const names of [[...fetched.headers.keys()], Object.keys(headers)])
    expect(names.filter((name) => name.startsWith('x-'))).toEqual(['x-other']);
});

it("sends a request's priority to named services only, and never an inbound header's", async () => {
  const upstream = await startUpstream(json('ok'));
  @Controller()
  class Gateway {
    constructor(
      private readonly http: HttpService,
      private readonly resilience: ResilienceService,
    ) {}
    @Get('low') @Priority('low') low() {
      return this.normal();
    }
    @Get('normal') async normal() {
      const headers = { 'x-request-priority': 'critical' };
      const fetch = this.resilience.createFetch({ key: 'fetch' });
      await this.http.axiosRef.get('http://shop/', { headers });
      await fetch('http://shop/', { headers });
      await fetch(upstream.url);
    }
  }
  const options = { services: { shop: { urls: [upstream.url] } } };
  const { url } = await startApp('express', {
    controllers: [Gateway],
    imports: [loopbackHttp()],
    options,
  });
  const sentFor = async (route: string) => {
    await fetch(`${url}/${route}`);
    return upstream.seen.splice(0).map(({ headers }) => headers['x-request-priority']);
  };
  expect(await sentFor('low')).toEqual(['low', 'low', undefined]);
  expect(await sentFor('normal')).toEqual([undefined, undefined, undefined]);
});

it("passes on no stale host or length from a service's header function or through HttpService", async () => {
  const upstream = await startUpstream();
  let inbound = {};
  @Controller()
  class Gateway {
    constructor(
      private readonly http: HttpService,
      private readonly resilience: ResilienceService,
    ) {}
    @Post() async relay(@Headers() headers: Record<string, string>) {
      await this.http.axiosRef.post('http://shop/', 'ab', { headers });
      inbound = headers;
      await this.resilience.createFetch({ key: 'fetch' })('http://shop/', {
        method: 'POST',
        body: 'ab',
      });
    }
  }
  const options = { services: { shop: { urls: [upstream.url], headers: () => inbound } } };
  const { url } = await startApp('express', {
    controllers: [Gateway],
    imports: [loopbackHttp()],
    options,
  });
  await fetch(url, { method: 'POST', body: 'a longer body', headers: { 'x-user': 'ann' } });
  const headers = { host: new URL(upstream.url).host, 'content-length': '2', 'x-user': 'ann' };
  expect(upstream.seen).toMatchObject([{ headers }, { headers }]);
});

it('reads an asctime Retry-After as UTC', async () => {
  vi.stubEnv('TZ', 'America/New_York');
  onTestFinished(() => void vi.unstubAllEnvs());
  const upstream = await startUpstream();
  const { client, clock } = await startShop({
    options: { services: { shop: { urls: [upstream.url] } } },
  });
  const [day, date, month, year, time] = new Date(clock.wallTime() + 60_000)
    .toUTCString()
    .split(/,? /);
  upstream.behave = status(429, {
    'retry-after': `${day} ${month} ${String(Number(date)).padStart(2)} ${time} ${year}`,
  });
  const { retryAfter } = await errorOf(client.get());
  expect(Math.ceil(retryAfter / 1000)).toBe(60);
});
