import { Injectable, NotFoundException } from '@nestjs/common';
import {
  currentCall,
  Resilient,
  ResilientCommand,
  type CacheOptions,
  type PolicyOptions,
} from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { concat, defer, lastValueFrom, Observable, of, throwError, toArray } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { down, hang, startCommand, times, watch } from './support.js';

const keyed = (key: unknown, cache?: CacheOptions) => ({
  cache: { keyBy: () => key as string, ttl: '1m', ...cache },
});
const startCached = (cache: CacheOptions = {}, policy: PolicyOptions = {}) =>
  startCommand({ cache: { keyBy: () => 'key', ...cache }, ...policy });

describe('stored values', () => {
  it.each([0, '', false, null, undefined, NaN, { an: 'object' }].map((value) => [value]))(
    'serves %s itself until the ttl has passed',
    async (value) => {
      const { settle, clock, stats } = await startCached({ ttl: '1s' });
      await settle(() => value);
      await clock.advance(999);
      expect((await settle(() => 'new')).value).toBe(value);
      await clock.advance(1);
      expect((await settle(() => 'new')).value).toBe('new');
      expect(stats().counts).toMatchObject({ success: 2, cacheHit: 1 });
    },
  );

  it('keeps apart keys that only look alike', async () => {
    const { settle } = await startCached({ ttl: '1m' });
    const keys = [1, '1', '"1"', 1n, '', ['1', '23'], ['12', '3'], ['1,23'], { id: 1 }, { id: 2 }];
    for (const [index, key] of keys.entries()) await settle(() => index, keyed(key));
    for (const [index, key] of keys.entries())
      expect((await settle(down, keyed(key))).value).toBe(index);
  });

  it.each([
    ['gives nothing', () => undefined as never],
    ['throws', () => JSON.parse('')],
  ])('runs uncached, with a warning, when keyBy %s', async (_, keyBy) => {
    const { settle, logs } = await startCached({ keyBy, ttl: '1m' });
    await settle(() => 'ann');
    expect((await settle(() => 'bob')).value).toBe('bob');
    expect(logs.join()).toContain('cache.keyBy');
  });

  it('drops the least recently used entry past maxEntries, which can change live', async () => {
    const { settle, command } = await startCommand({});
    const read = async (key: string) => (await settle(down, keyed(key))).value;
    for (const key of ['a', 'b', 'c', 'a', 'd'])
      await settle(() => key, keyed(key, { maxEntries: 3 }));
    expect(await read('b')).toBeUndefined();
    command().configure({ cache: { maxEntries: 2 } });
    expect([await read('a'), await read('c'), await read('d')]).toEqual(['a', undefined, 'd']);
  });

  it('stores neither errors nor fallbacks', async () => {
    const { settle } = await startCached({ ttl: '1m' });
    await settle(down);
    await settle(down, { fallback: () => 'fallback' });
    expect((await settle(() => 'real')).value).toBe('real');
  });

  it.each([true, false])(
    'stores nothing that a nested fallback fed (context: %s)',
    async (context) => {
      const { settle, resilience } = await startCommand(keyed('key'), { context });
      const inner = () => resilience.run({ key: 'inner', fallback: () => 'fallback' }, down);
      const middle = () =>
        resilience.run({ key: 'middle', cache: { keyBy: () => 1, ttl: '1m' } }, inner);
      expect((await settle(inner)).value).toBe('fallback');
      expect((await settle(() => resilience.run({ key: 'plain' }, middle))).value).toBe('fallback');
      expect((await settle(() => 'real')).value).toBe('real');
    },
  );

  it('serves fresh values while the circuit is open, at no cost to the rate limit', async () => {
    const { settle, command } = await startCached({ ttl: '1m' }, { rateLimit: { limit: 1 } });
    await settle(() => 'ok');
    command().force('open');
    expect((await settle(down)).value).toBe('ok');
  });

  it('evicts a value, and the result of a run that began before the eviction', async () => {
    const { call, settle, clock, taking, command } = await startCached({ ttl: '1m' });
    await settle(() => 'oldest');
    command().evict('key');
    const before = call(taking(100, () => 'old'));
    command().evict('key');
    const after = call(taking(10, () => 'new'));
    await clock.advance(100);
    expect([before.value, after.value, (await settle(down)).value]).toEqual(['old', 'new', 'new']);
  });
});

describe('staleOnError', () => {
  const cache = { ttl: '1s', staleOnError: '1m' };
  const fallback = () => 'fallback';

  it('stands in for failures, timeouts and refusals, ahead of the fallback, until it expires', async () => {
    const { settle, clock, command, stats } = await startCached(cache);
    await settle(() => 'good');
    await clock.advance('1s');
    expect((await settle(down, { fallback })).value).toBe('good');
    expect((await settle(hang, { fallback })).value).toBe('good');
    command().force('open');
    expect((await settle(down, { fallback })).value).toBe('good');
    expect(stats()).toMatchObject({
      counts: { failure: 1, timeout: 1, shortCircuited: 1 },
      activity: { staleServed: 3 },
    });
    await clock.advance('59s');
    expect((await settle(down, { fallback })).value).toBe('fallback');
  });

  it('is never served for an ignored error, nor after one', async () => {
    const { settle } = await startCached({ staleOnError: '1m' });
    await settle(() => 'deleted since');
    expect((await settle(() => Promise.reject(new NotFoundException()))).error.status).toBe(404);
    expect((await settle(down)).error.message).toBe('down');
  });
});

describe('a shared run', () => {
  it("runs once, in the first caller's context, and answers each in its own", async () => {
    const { call, clock, taking, stats } = await startCached();
    const user = new AsyncLocalStorage<number>();
    const work = taking(10, () => user.getStore());
    const results = times(3, (id) => user.run(id, () => call(work)));
    await clock.advance(10);
    expect(results.map(({ value }) => value)).toEqual([0, 0, 0]);
    expect(stats().counts).toMatchObject({ success: 1, cacheHit: 2 });

    const fallback = () => user.getStore();
    const failed = times(3, (id) => user.run(id, () => call(taking(10, down), { fallback })));
    await clock.advance(10);
    expect(failed.map(({ value }) => value)).toEqual([0, 1, 2]);
  });

  it('is one result for the circuit', async () => {
    const { call, clock, command } = await startCached({}, { circuitBreaker: { minimumCalls: 2 } });
    const results = times(50, () => call(hang));
    await clock.advance('1s');
    expect(results.every(({ error }) => error.code === 'TIMEOUT')).toBe(true);
    expect(command().state).toBe('closed');
    call(hang);
    await clock.advance('1s');
    expect(command().state).toBe('open');
  });

  it('outlives its first caller, and its outcome is still counted', async () => {
    const { call, clock, taking, stats } = await startCached();
    const controller = new AbortController();
    const first = call(taking(100, down), { signal: controller.signal });
    const second = call(hang);
    controller.abort('gone');
    await clock.advance(100);
    expect([first.error, second.error.message]).toEqual(['gone', 'down']);
    expect(stats().counts).toMatchObject({ cancelled: 1, failure: 1, cacheHit: 0 });
  });

  it('is aborted when all have left, and a call made at that moment starts afresh', async () => {
    const { call, clock, stats } = await startCached();
    const controllers = times(2, () => new AbortController());
    let next: ReturnType<typeof call> | undefined;
    const work = () => {
      currentCall()!.signal.addEventListener('abort', () => (next = call(() => 'afresh')));
      return hang();
    };
    for (const { signal } of controllers) call(work, { signal });
    controllers[0]!.abort();
    expect(next).toBeUndefined();
    controllers[1]!.abort();
    await clock.advance(0);
    expect(next?.value).toBe('afresh');
    expect(stats().counts.cancelled).toBe(2);
  });

  it('is outside the timeout of the call around its first caller', async () => {
    const { resilience, clock, taking } = await startCommand({});
    const cached = () => resilience.run({ key: 'it', ...keyed(1) }, taking(300));
    const impatient = watch(resilience.run({ key: 'outer', timeout: 100 }, cached));
    const patient = watch(cached());
    await clock.advance(300);
    expect([impatient.error.code, patient.value]).toEqual(['TIMEOUT', 'ok']);
  });

  it('opens the circuit of a hung dependency whose callers all leave first', async () => {
    const { resilience, clock, command } = await startCommand({});
    const options = { key: 'it', ...keyed(1), circuitBreaker: { minimumCalls: 1 } };
    watch(resilience.run({ key: 'outer', timeout: 100 }, () => resilience.run(options, hang)));
    await clock.advance(1000);
    expect(command().state).toBe('open');
  });

  it.each([500, false] as const)('gives each caller its own timeout (%s)', async (longest) => {
    const { call, clock, taking } = await startCached();
    const results = ([100, 50, 200, longest] as const).map((timeout) =>
      call(taking(300), { timeout }),
    );
    const outcomes = () => results.map(({ value, error }) => value ?? error?.code);
    await clock.advance(100);
    expect(outcomes()).toEqual(['TIMEOUT', 'TIMEOUT', undefined, undefined]);
    await clock.advance(200);
    expect(outcomes()).toEqual(['TIMEOUT', 'TIMEOUT', 'TIMEOUT', 'ok']);
    await clock.advance(50);
    expect(clock.pendingTimers).toBe(0);
  });

  it('is not kept alive by latecomers when it hangs', async () => {
    const { call, clock, stats } = await startCached();
    for (let step = 0; step < 15; step++) {
      call(hang);
      await clock.advance(100);
    }
    expect(stats().activity.attempts).toBe(2);
  });

  it('survives a stalled event loop', async () => {
    const { call, clock, taking } = await startCached();
    const results = times(2, () => call(taking(1600)));
    clock.stall(1500);
    await clock.advance(100);
    expect(results.map(({ value }) => value)).toEqual(['ok', 'ok']);
  });

  it('does not wait for itself when its body makes an equal call', async () => {
    const { resilience } = await startContext();
    const load = (depth: number): Promise<string> =>
      resilience.run({ key: 'it', ...keyed(1) }, () => (depth === 0 ? 'ok' : load(depth - 1)));
    expect(await load(2)).toBe('ok');
  });

  it('works without the context', async () => {
    const { call, clock, taking, stats } = await startCommand(keyed(1), { context: false });
    times(2, () => call(taking(10)));
    await clock.advance(10);
    expect(stats().counts).toMatchObject({ success: 1, cacheHit: 1 });
  });
});

describe('methods and command classes', () => {
  const cache = { keyBy: (id: number) => id, ttl: '1m' };

  it('never shares between methods of one command, or across a change of keyBy', async () => {
    @Injectable()
    class Shop {
      @Resilient({ key: 'shop', cache })
      async price(id: number, _region?: number) {
        return `price ${id}`;
      }

      @Resilient({ key: 'shop', cache })
      async name(id: number) {
        return `name ${id}`;
      }
    }
    const { app, resilience } = await startContext({ providers: [Shop] });
    const shop = app.get(Shop);
    expect([await shop.price(1), await shop.name(1)]).toEqual(['price 1', 'name 1']);
    resilience.command('shop').configure({ cache: { keyBy: (_id, region) => region } });
    expect(await shop.price(2, 1)).toBe('price 2');
  });

  it('replays a whole stream, and stores none that failed', async () => {
    const source = vi.fn<() => Observable<number>>();
    @Injectable()
    class Feed {
      @Resilient({ cache })
      read(_id: number): Observable<number> {
        return defer(source);
      }
    }
    const { app } = await startContext({ providers: [Feed] });
    const read = () => lastValueFrom(app.get(Feed).read(1).pipe(toArray()));
    source.mockReturnValueOnce(
      concat(
        of(1),
        throwError(() => new Error('down')),
      ),
    );
    await expect(read()).rejects.toThrow('down');
    source.mockReturnValueOnce(of(1, 2, 3));
    expect([await read(), await read()]).toEqual(times(2, () => [1, 2, 3]));
    expect(source).toHaveBeenCalledTimes(2);
  });

  it('unsubscribes from a shared stream when its last subscriber does', async () => {
    const teardown = vi.fn();
    @Injectable()
    class Feed {
      @Resilient({ cache })
      read(_id: number): Observable<number> {
        return new Observable(() => teardown);
      }
    }
    const { app } = await startContext({ providers: [Feed] });
    const [first, second] = times(2, () => app.get(Feed).read(1).subscribe());
    first!.unsubscribe();
    expect(teardown).not.toHaveBeenCalled();
    second!.unsubscribe();
    expect(teardown).toHaveBeenCalledTimes(1);
  });

  it('caches a method whose declaration does not show what it returns', async () => {
    let runs = 0;
    @Injectable()
    class Shop {
      @Resilient({ cache })
      price(_id: number) {
        return Promise.resolve(++runs);
      }
    }
    const { app } = await startContext({ providers: [Shop] });
    const shop = app.get(Shop);
    expect(await Promise.all([shop.price(1), shop.price(1)])).toEqual([1, 1]);
    expect(await shop.price(2)).toBe(await shop.price(2));
  });

  it('keys a command class by its own fields', async () => {
    let runs = 0;
    class Query extends ResilientCommand<string> {
      readonly options = { cache: { keyBy: () => this.id, ttl: '1m' } };

      constructor(private readonly id: number) {
        super();
      }

      run() {
        return `${this.id} from run ${++runs}`;
      }
    }
    const { resilience } = await startContext();
    const results = await Promise.all([1, 2, 1].map((id) => resilience.execute(new Query(id))));
    expect(results).toEqual(['1 from run 1', '2 from run 2', '1 from run 1']);
  });
});
