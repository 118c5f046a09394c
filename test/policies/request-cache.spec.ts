import { Controller, Get, Injectable } from '@nestjs/common';
import { Resilient, type ResilienceModuleOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp, type Platform } from '../support/app.js';
import { down, times } from './support.js';

const cache = { scope: 'request' } as const;

@Injectable()
class Lookups {
  runs = 0;
  gate: Promise<unknown> = Promise.resolve();

  @Resilient({ key: 'lookups', cache })
  async find(..._args: unknown[]) {
    const run = ++this.runs;
    await this.gate;
    return run;
  }

  @Resilient({ key: 'lookups', cache })
  async other(..._args: unknown[]) {
    return 'other';
  }

  @Resilient({ key: 'shared', cache: { keyBy: () => 'all', staleOnError: '1m' } })
  async shared(work: () => unknown) {
    await this.gate;
    return work();
  }

  @Resilient({ fallback: () => 'fallback' })
  async broken(): Promise<string> {
    return down();
  }
}

async function startLookups(platform: Platform, options?: ResilienceModuleOptions) {
  let handle: () => unknown;
  @Controller()
  class Routes {
    @Get()
    async get() {
      return { result: await handle() };
    }
  }
  const context = await startApp(platform, {
    controllers: [Routes],
    providers: [Lookups],
    options,
  });
  const lookups = context.app.get(Lookups);
  const request = async (handler: () => unknown, init?: RequestInit) => {
    handle = handler;
    const response = await fetch(context.url, init);
    const { result } = (await response.json()) as { result: any };
    return { result, cacheControl: response.headers.get('cache-control') };
  };
  const closeGate = () => {
    let open!: (value?: unknown) => void;
    lookups.gate = new Promise((resolve) => (open = resolve));
    return open;
  };
  return { ...context, lookups, request, closeGate };
}

describe.each(PLATFORMS)('caches behind %s', (platform) => {
  it('shares a run within a request, and nothing between requests or outside one', async () => {
    const { lookups, request, closeGate } = await startLookups(platform);
    const open = closeGate();
    const handler = async () => [
      ...(await Promise.all([lookups.find('a'), lookups.find('a')])),
      await lookups.find('a'),
      await lookups.other('a'),
    ];
    const replies = Promise.all(times(2, () => request(handler)));
    await expect.poll(() => lookups.runs, { timeout: 10_000 }).toBe(2);
    open();
    expect((await replies).map(({ result }) => String(result)).toSorted()).toEqual([
      '1,1,1,other',
      '2,2,2,other',
    ]);
    expect([await lookups.find('a'), await lookups.find('a')]).toEqual([3, 4]);
  });

  it('marks the reply of everyone who shared a run that a nested fallback fed', async () => {
    const { lookups, request, closeGate } = await startLookups(platform);
    const open = closeGate();
    let joined = 0;
    const handler = () => (joined++, lookups.shared(() => lookups.broken()));
    const replies = Promise.all(times(3, () => request(handler)));
    await expect.poll(() => joined, { timeout: 10_000 }).toBe(3);
    open();
    expect(await replies).toEqual(
      times(3, () => ({ result: 'fallback', cacheControl: 'no-store' })),
    );
  });

  it('marks a reply that a stale value fed, and no other', async () => {
    const { lookups, request } = await startLookups(platform);
    const good = await request(() => lookups.shared(() => 'good'));
    const stale = await request(() => lookups.shared(down));
    expect(good).toEqual({ result: 'good', cacheControl: null });
    expect(stale).toEqual({ result: 'good', cacheControl: 'no-store' });
  });

  it('finishes a shared run for others when its first caller hangs up', async () => {
    const { lookups, request, closeGate, resilience } = await startLookups(platform, {
      inbound: { cancelOnDisconnect: true },
    });
    const open = closeGate();
    const controller = new AbortController();
    let joined = 0;
    const handler = () => (joined++, lookups.shared(() => 'good'));
    const first = request(handler, { signal: controller.signal }).catch(() => 'hung up');
    await expect.poll(() => joined, { timeout: 10_000 }).toBe(1);
    const second = request(handler);
    await expect.poll(() => joined, { timeout: 10_000 }).toBe(2);
    controller.abort();
    const cancelled = () => resilience.command('shared').stats().counts.cancelled;
    await expect.poll(cancelled, { timeout: 10_000 }).toBe(1);
    open();
    expect([await first, (await second).result]).toEqual(['hung up', 'good']);
  });
});

describe('the request cache', () => {
  class Account {
    readonly #id: number;
    constructor(id: number) {
      this.#id = id;
    }
    id() {
      return this.#id;
    }
  }

  it('matches equal arguments and no others', async () => {
    const { lookups, request } = await startLookups('express');
    const accounts = [new Account(1), new Account(2)];
    const argumentLists = () => [
      [],
      ['1', '23'],
      ['12', '3'],
      ['1,23'],
      [['1', '23']],
      ...[1, '1', 1n, true, 'true', null, undefined, 'undefined', NaN, 0, -0, ''].map((x) => [x]),
      ...[{}, [], { a: 1 }, { a: '1' }, { a: undefined }, ['a', 1], ...accounts].map((x) => [x]),
      ...[1, 2].flatMap((id) => [
        [new Date(id)],
        [new Set([id])],
        [new Map([[id, id]])],
        [Buffer.from([id])],
        [new URL(`http://host.test/${id}`)],
      ]),
    ];
    const all = () => Promise.all(argumentLists().map((args) => lookups.find(...args)));
    const { result } = await request(async () => [await all(), await all()]);
    expect(result).toEqual(times(2, () => times(argumentLists().length, (index) => index + 1)));
  });

  it('ignores the order of fields, sees changes, and runs circular arguments uncached', async () => {
    const { lookups, request } = await startLookups('express');
    const filter = { a: 1, b: 2 };
    const circular: unknown[] = [];
    circular.push(circular);
    const { result } = await request(async () => [
      await lookups.find(filter),
      await lookups.find({ b: 2, a: 1 }),
      await lookups.find(Object.assign(filter, { b: 3 })),
      await lookups.find(circular),
      await lookups.find(circular),
    ]);
    expect(result).toEqual([1, 1, 2, 3, 4]);
  });

  it('reads again after an eviction', async () => {
    const { lookups, request, resilience } = await startLookups('express');
    const { result } = await request(async () => {
      const before = await lookups.find('a');
      resilience.command('lookups').evict('a');
      return [before, await lookups.find('a')];
    });
    expect(result).toEqual([1, 2]);
  });
});
