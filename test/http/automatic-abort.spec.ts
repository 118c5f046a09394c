import { HttpModule, HttpService } from '@nestjs/axios';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import axios from 'axios';
import { CommandTimeoutError, detached, ResilienceModule, Resilient } from 'nestjs-breakwater';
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
} from './support.js';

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
  it('aborts the request in flight, and lets compensation go out', async () => {
    const { upstream, clock, get, run, paths } = await start(module());
    let heard: unknown;
    const call = errorOf(
      run(async () => {
        heard = await errorOf(get('/hang'));
        await get('/undo');
      }),
    );
    await upstream.received(1);
    await clock.advance(1000);
    expect(await call).toBeInstanceOf(CommandTimeoutError);
    await expectSoon(paths).toEqual(['/hang', '/undo']);
    await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
    expect(heard).toBe(await call);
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

it('refuses all that a timed-out body starts together, and only that', async () => {
  const { clock, get, run, paths } = await start();
  let results: PromiseSettledResult<unknown>[] = [];
  const call = errorOf(
    run(async () => {
      await clock.sleep(1500);
      results = await Promise.allSettled([get('/write1'), get('/write2')]);
      await get('/undo');
    }),
  );
  await clock.advance(1500);
  await expectSoon(paths).toEqual(['/undo']);
  const refused = { status: 'rejected', reason: await call };
  expect(results).toEqual([refused, refused]);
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
  await clock.advance(1000);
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

it('aborts a streamed reply that the body is reading', async () => {
  const { upstream, clock, get, run, paths } = await start();
  let reading = false;
  const call = errorOf(
    run(async () => {
      const { data } = await get('/stream', { responseType: 'stream' });
      reading = true;
      await text(data).catch(() => get('/undo'));
    }),
  );
  await expectSoon(() => reading).toBe(true);
  await clock.advance(1000);
  await call;
  await expectSoon(paths).toEqual(['/stream', '/undo']);
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
});

it('does not take a stream that nobody reads for having told the body', async () => {
  const { clock, get, run, paths } = await start();
  let opened = false;
  let heard: unknown;
  const call = errorOf(
    run(async () => {
      await get('/stream', { responseType: 'stream' });
      opened = true;
      await clock.sleep(1500);
      heard = await errorOf(get('/write'));
    }),
  );
  await expectSoon(() => opened).toBe(true);
  await clock.advance(1500);
  expect(heard).toBe(await call);
  expect(paths()).toEqual(['/stream']);
});

it('aborts nothing that is detached, or left running by a call that ended by itself', async () => {
  const { upstream, clock, get, run } = await start();
  const replies: (() => void)[] = [];
  upstream.behave = (response) => replies.push(() => response.end('late'));
  const requests: Promise<any>[] = [];
  await run(async () => void requests.push(get('/')));
  const call = errorOf(run(() => (requests[1] = detached(() => get('/')))));
  await upstream.received(2);
  await clock.advance(5000);
  await call;
  for (const reply of replies) reply();
  expect((await Promise.all(requests)).map(({ data }) => data)).toEqual(['late', 'late']);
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
