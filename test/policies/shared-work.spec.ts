import { Controller, Get, Injectable, Query } from '@nestjs/common';
import {
  Batched,
  currentCall,
  remote,
  Resilient,
  ResilientClient,
  ResilientDefaults,
} from 'nestjs-breakwater';
import { BehaviorSubject, firstValueFrom, Observable } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { json, startUpstream } from '../http/support.js';
import { startApp, startContext } from '../support/app.js';
import { down, hang, startCommand, times, watch } from './support.js';

const keyBy = () => 'all';

describe('in a full group', () => {
  const db = { group: 'db', bulkhead: { maxConcurrent: 2 } };

  it.each(['is in the group', 'calls into the group'])(
    'a queued run that %s borrows from a caller who joins it',
    async (where) => {
      const { resilience, clock } = await startContext();
      const query = () => resilience.run({ key: 'query', ...db }, () => 'rate');
      const rate = () =>
        where === 'is in the group'
          ? resilience.run({ key: 'rate', ...db, cache: { keyBy } }, () => 'rate')
          : resilience.run({ key: 'rate', cache: { keyBy } }, query);
      const quote = () => resilience.run({ key: 'quote', ...db }, () => clock.sleep(20).then(rate));
      const calls = [quote(), quote(), rate()].map(watch);
      await clock.advance(20);
      expect(calls).toEqual(times(3, () => ({ done: true, value: 'rate' })));
      expect(resilience.command('quote').stats()).toMatchObject({ active: 0, queued: 0 });
    },
  );

  it('a batch borrows from any of its callers', async () => {
    @Injectable()
    @ResilientDefaults(db)
    class Store {
      @Batched({ method: 'many', scope: 'app' }) async one(id: string) {
        return id;
      }
      @Resilient() async many(ids: string[]) {
        return ids;
      }
      @Resilient() async quote(id: string) {
        return this.one(id);
      }
    }
    const { app, clock } = await startContext({ providers: [Store] });
    const store = app.get(Store);
    const calls = [store.one('a'), store.quote('b'), store.quote('c')].map(watch);
    await clock.advance(10);
    expect(calls.map(({ value }) => value)).toEqual(['a', 'b', 'c']);
  });

  it('a run keeps its lender when a caller joins whose own slot is lent', async () => {
    const { resilience, clock } = await startContext();
    const query = (duration: number) =>
      resilience.run({ key: 'query', ...db }, () => clock.sleep(duration));
    const config = () =>
      resilience.run({ key: 'config', ...db, cache: { keyBy } }, async () => {
        await clock.sleep(5);
        return (await Promise.all([query(30), query(30)])).length;
      });
    const first = watch(config());
    watch(
      resilience.run({ key: 'page', ...db }, () =>
        Promise.all([query(800), clock.sleep(15).then(config)]),
      ),
    );
    await clock.advance(65);
    expect(first).toEqual({ done: true, value: 2 });
    await clock.advance(800);
  });

  it('a chain of 60 runs searches each for a slot only once', async () => {
    const { resilience, clock } = await startContext();
    const query = () => resilience.run({ key: 'query', ...db }, () => clock.sleep(10));
    const chain = (depth: number): Promise<number> =>
      resilience.run({ key: 'chain', cache: { keyBy: () => depth } }, async () =>
        depth === 0 ? query().then(() => 0) : 1 + (await chain(depth - 1)),
      );
    times(2, () => watch(query()));
    const call = watch(chain(60));
    await clock.advance(20);
    expect(call.value).toBe(60);
  });

  it('two runs that need each other end as they would uncached', async () => {
    const { resilience, clock } = await startContext();
    const run = (key: string, other: string, depth: number): Promise<unknown> =>
      resilience.run({ key, cache: { keyBy } }, async () => {
        await clock.sleep(10);
        return Promise.all([depth > 0 && run(other, key, depth - 1), clock.sleep(10).then(query)]);
      });
    const query = () => resilience.run({ key: 'query', ...db }, () => clock.sleep(100));
    const calls = [run('a', 'b', 1), run('b', 'a', 1)].map(watch);
    await clock.advance(900);
    expect(calls).toMatchObject([{ value: expect.any(Array) }, { value: expect.any(Array) }]);
  });
});

describe('when the call around a cached one times out', () => {
  async function startNested() {
    const started = await startCommand({ timeout: 100 });
    const { resilience } = started;
    const inner = () =>
      resilience.run({ key: 'inner', timeout: 100, fallback: () => 'inner fallback' }, hang);
    const cached = (work: () => unknown = inner) =>
      resilience.run({ key: 'cached', cache: { keyBy, ttl: '1h' } }, work);
    return { ...started, cached };
  }

  it.each([1, 3])('the innermost fallback answers %i sharers, and is not stored', async (count) => {
    const { settle, cached } = await startNested();
    const { value } = await settle(() => Promise.all(times(count, () => cached())));
    expect(value).toEqual(times(count, () => 'inner fallback'));
    expect(await cached(() => 'real')).toBe('real');
  });

  it('the run goes on for a sharer who still has time', async () => {
    const { call, cached, clock, resilience } = await startNested();
    const slow = () => resilience.run({ key: 'slow' }, () => clock.sleep(300).then(() => 'real'));
    const [hurried, patient] = [call(() => cached(slow)), watch(cached(slow))];
    await clock.advance(300);
    expect([hurried.error.code, patient.value]).toEqual(['TIMEOUT', 'real']);
  });
});

it.each([
  ['cached', 270],
  ['batched', 270],
  ['appWide', 4750],
] as const)('a %s client call under a deadline of 300 ms offers %i', async (method, offered) => {
  const upstream = await startUpstream((response, request) =>
    json([Number(request.headers['x-request-timeout'])])(response, request),
  );
  @ResilientClient({ name: 'prices', timeout: '5s' })
  class Prices {
    @Get() @Resilient({ cache: { scope: 'request' } }) cached(
      @Query('id') id: string,
    ): Promise<number[]> {
      return remote(id);
    }
    @Get() @Resilient({ cache: { keyBy } }) appWide(@Query('id') id: string): Promise<number[]> {
      return remote(id);
    }
    @Batched({ method: 'many' }) batched(id: string): Promise<number> {
      return remote(id);
    }
    @Get() many(@Query('id') ids: string[]): Promise<number[]> {
      return remote(ids);
    }
  }
  @Controller()
  class Routes {
    constructor(private readonly prices: Prices) {}
    @Get() async get() {
      return [await this.prices[method]('a')].flat();
    }
  }
  const { url } = await startApp('express', {
    controllers: [Routes],
    providers: [Prices],
    options: { inbound: { deadline: true }, services: { prices: { urls: [upstream.url] } } },
  });
  const response = await fetch(url, { headers: { 'x-request-timeout': '300' } });
  expect(await response.json()).toEqual([offered]);
});

it('a request-cached run is not bound by the timeout around its first caller', async () => {
  @Controller()
  class Routes {
    @Resilient({ timeout: '2s', cache: { scope: 'request' } }) async timeLeft() {
      return currentCall()?.remaining();
    }
    @Get() @Resilient({ timeout: 100 }) async get() {
      return this.timeLeft();
    }
  }
  const { url } = await startApp('express', { controllers: [Routes] });
  expect(await (await fetch(url)).json()).toBe(2000);
});

it.each([true, false])("a batch's fallback is not cached, with context %s", async (context) => {
  @Injectable()
  class Store {
    answer: (ids: string[]) => Promise<string[]> = down;

    @Resilient({ cache: { keyBy, ttl: '1h' } })
    @Batched({ method: 'many', scope: 'app', window: 0 })
    async one(id: string) {
      return id;
    }

    @Resilient({ fallback: () => ['fallback'] })
    async many(ids: string[]) {
      return this.answer(ids);
    }
  }
  const store = (await startContext({ providers: [Store], options: { context } })).app.get(Store);
  expect(await store.one('a')).toBe('fallback');
  store.answer = async (ids) => ids;
  expect(await store.one('a')).toBe('a');
});

it('a shutdown waits for a batch that is still in its window', async () => {
  const upstream = await startUpstream(json(['sent']));
  @ResilientClient({ name: 'audit', url: upstream.url })
  class Audit {
    @Batched({ method: 'many', scope: 'app' }) one(id: string): Promise<string> {
      return remote(id);
    }
    @Get() many(@Query('id') ids: string[]): Promise<string[]> {
      return remote(ids);
    }
  }
  const { app, clock } = await startContext({ providers: [Audit] });
  const call = watch(app.get(Audit).one('a'));
  const closed = app.close();
  await clock.advance(0);
  await clock.advance(10);
  await closed;
  expect(call).toEqual({ done: true, value: 'sent' });
});

it('a request-cached stream flows as any other outside a request', async () => {
  @Injectable()
  class Feed {
    @Resilient({ cache: { scope: 'request' } })
    prices(): Observable<number> {
      return new BehaviorSubject(1);
    }
  }
  const { app, clock } = await startContext({ providers: [Feed] });
  const first = watch(firstValueFrom(app.get(Feed).prices()));
  await clock.advance(0);
  expect(first.value).toBe(1);
});
