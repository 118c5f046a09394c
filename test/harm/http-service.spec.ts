import { HttpModule, HttpService } from '@nestjs/axios';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import axios from 'axios';
import {
  Batched,
  CommandTimeoutError,
  detached,
  ResilienceModule,
  Resilient,
} from 'nestjs-breakwater';
import { getEventListeners } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { firstValueFrom, Observable } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startContext } from '../support/app.js';
import {
  deadUrl,
  errorOf,
  expectSoon,
  hang,
  json,
  startUpstream,
  type Behaviour,
} from '../http/support.js';

const MODULES = {
  'a bare HttpModule': () => HttpModule,
  register: () => HttpModule.register({}),
  registerAsync: () => HttpModule.registerAsync({ useFactory: () => sleep(5, {}) }),
};

const byPath: Behaviour = (response, request) => {
  if (request.url === '/stream') response.write('first');
  else if (request.url !== '/hang') json('ok')(response, request);
};

async function start(module: any = HttpModule) {
  const upstream = await startUpstream(byPath);
  const context = await startContext({ imports: [module] });
  const http = context.app.get(HttpService);
  const get = (path: string, config = {}) => firstValueFrom(http.get(upstream.url + path, config));
  const run = (body: () => Promise<unknown>) => context.resilience.run({ key: 'work' }, body);
  const paths = () => upstream.seen.map(({ url }) => url);
  return { ...context, upstream, http, get, run, paths };
}

describe.each(Object.entries(MODULES))('with %s', (_, module) => {
  it('aborts a hung request only after abandonAfter, and lets compensation go out', async () => {
    const { upstream, clock, get, run, paths } = await start(module());
    let heard: unknown;
    const call = errorOf(
      run(async () => {
        heard = await errorOf(get('/hang'));
        await get('/undo');
      }),
    );
    await upstream.received(1);
    await clock.advance(5999);
    expect(await call).toBeInstanceOf(CommandTimeoutError);
    expect(heard).toBeUndefined();
    await clock.advance(1);
    await expectSoon(paths).toEqual(['/hang', '/undo']);
    await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
    expect(heard).toMatchObject({ code: 'TIMEOUT', started: true });
  });

  it('reaches an axiosRef that a constructor kept, from onModuleInit on', async () => {
    const upstream = await startUpstream();
    // The service is named by an address, so that a miss would be refused and never reach DNS.
    const dead = new URL(await deadUrl());
    @Injectable()
    class Early {
      readonly axios;
      answer: unknown;
      constructor(http: HttpService) {
        this.axios = http.axiosRef;
      }
      async onModuleInit() {
        this.answer = (await this.axios.get(dead.href)).data;
      }
    }
    @Module({ imports: [module()], providers: [Early] })
    class Feature {}
    const services = { [dead.hostname]: { urls: [upstream.url] } };
    const resilience = ResilienceModule.forRootAsync({ useFactory: () => sleep(20, { services }) });
    @Module({ imports: [Feature, resilience] })
    class Root {}
    const app = await NestFactory.createApplicationContext(Root, {
      logger: false,
      abortOnError: false,
    });
    onTestFinished(() => app.close());
    expect(app.get(Early).answer).toBe('ok');
  });
});

it('gives a request that begins after the timeout as long', async () => {
  const { upstream, clock, get, run } = await start();
  let heard: unknown;
  void errorOf(run(async () => (await clock.sleep(3000), (heard = await errorOf(get('/hang'))))));
  await clock.advance(3000);
  await upstream.received(1);
  await clock.advance(5999);
  expect(heard).toBeUndefined();
  await clock.advance(1);
  expect(heard).toMatchObject({ code: 'TIMEOUT' });
});

it("limits an unprotected list method's request once its protected single calls have timed out", async () => {
  const upstream = await startUpstream(hang);
  @Injectable()
  class Users {
    constructor(private readonly http: HttpService) {}
    @Resilient() @Batched({ method: 'all', scope: 'app' }) async one(
      _id: number,
    ): Promise<unknown> {
      return undefined;
    }
    async all(_ids: number[]): Promise<unknown[]> {
      return (await this.http.axiosRef.get(upstream.url)).data;
    }
  }
  const { app, clock } = await startContext({ imports: [HttpModule], providers: [Users] });
  const call = errorOf(app.get(Users).one(1));
  await clock.advance(10);
  await upstream.received(1);
  await clock.advance('6s');
  expect(await call).toBeInstanceOf(CommandTimeoutError);
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
});

it('frees the slot of a body that times out on a request, but of no other', async () => {
  const { upstream, clock, get, resilience } = await start();
  const options = { key: 'one', bulkhead: { maxConcurrent: 1, maxQueue: 0 } };
  void errorOf(resilience.run(options, () => get('/hang')));
  await upstream.received(1);
  await clock.advance(1000);
  const second = errorOf(resilience.run(options, () => clock.sleep(2000)));
  await clock.advance(1000);
  expect(await second).toMatchObject({ code: 'TIMEOUT' });
  expect(await errorOf(resilience.run(options, () => 1))).toMatchObject({ code: 'BULKHEAD_FULL' });
  await clock.advance('5s');
});

it('aborts requests made through axiosRef, and those with a signal of their own', async () => {
  const { upstream, clock, http, get, run } = await start();
  const { signal } = new AbortController();
  const url = `${upstream.url}/hang`;
  const call = errorOf(
    run(() =>
      Promise.all([
        get('/hang', { signal }),
        http.axiosRef(url),
        http.axiosRef({ url, signal }),
        http.axiosRef.post(url, { a: 1 }),
        firstValueFrom(http.post(url)),
      ]),
    ),
  );
  await upstream.received(5);
  await clock.advance(6000);
  await call;
  await expectSoon(() => upstream.seen.every(({ aborted }) => aborted)).toBe(true);
  await expectSoon(() => getEventListeners(signal, 'abort')).toEqual([]);
});

it("still obeys the caller's own signal", async () => {
  const { upstream, http, run } = await start();
  const controller = new AbortController();
  const { signal } = controller;
  const call = errorOf(run(() => http.axiosRef.get(`${upstream.url}/hang`, { signal })));
  await upstream.received(1);
  controller.abort();
  expect(axios.isCancel(await call)).toBe(true);
});

it('leaves a streamed reply alone, unless the call has interruptOnTimeout', async () => {
  const { upstream, clock, get, resilience } = await start();
  let reading = 0;
  const read = async () => {
    const { data } = await get('/stream', { responseType: 'stream' });
    reading++;
    return text(data);
  };
  void errorOf(resilience.run({ key: 'plain' }, read));
  await expectSoon(() => reading).toBe(1);
  void errorOf(resilience.run({ key: 'interrupted', interruptOnTimeout: true }, read));
  await expectSoon(() => reading).toBe(2);
  await clock.advance('10s');
  await expectSoon(() => upstream.seen.map(({ aborted }) => aborted)).toEqual([false, true]);
});

it('aborts nothing that is detached, has its own timeout, or outlives its body', async () => {
  const { upstream, clock, get, run } = await start();
  const replies: (() => void)[] = [];
  upstream.behave = (response) => replies.push(() => response.end('late'));
  const requests: Promise<any>[] = [];
  await run(async () => void requests.push(get('/')));
  void errorOf(run(() => (requests[1] = detached(() => get('/')))));
  void errorOf(run(() => (requests[2] = get('/', { timeout: 60_000 }))));
  void errorOf(run(() => ((requests[3] = get('/')), clock.sleep(1500))));
  await upstream.received(4);
  await clock.advance('10s');
  for (const reply of replies) reply();
  expect((await Promise.all(requests)).map(({ data }) => data)).toEqual(Array(4).fill('late'));
});

it('aborts the request of an Observable method that times out or is unsubscribed', async () => {
  const upstream = await startUpstream(hang);
  @Injectable()
  class Feed {
    constructor(private readonly http: HttpService) {}
    @Resilient() read(): Observable<unknown> {
      return this.http.get(upstream.url);
    }
  }
  const { app, clock } = await startContext({ imports: [HttpModule], providers: [Feed] });
  const subscription = app.get(Feed).read().subscribe();
  await upstream.received(1);
  subscription.unsubscribe();
  const call = errorOf(firstValueFrom(app.get(Feed).read()));
  await upstream.received(2);
  await clock.advance(1000);
  expect(await call).toBeInstanceOf(CommandTimeoutError);
  await expectSoon(() => upstream.seen.map(({ aborted }) => aborted)).toEqual([true, true]);
});

it('leaves the process-wide axios as it was, and shares its interceptors', async () => {
  const { adapter } = axios.defaults;
  const [{ http, get, run }] = [await start(), await start()];
  expect((axios.interceptors.request as any).handlers).toEqual([]);
  expect(axios.defaults.adapter).toBe(adapter);

  let runs = 0;
  const id = http.axiosRef.interceptors.request.use((config) => (runs++, config));
  await run(() => get('/'));
  axios.interceptors.request.eject(id);
  expect(runs).toBe(1);
});
