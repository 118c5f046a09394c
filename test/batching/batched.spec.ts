import { Controller, Get, Injectable, NotFoundException, Query } from '@nestjs/common';
import {
  Batched,
  currentCall,
  Resilient,
  type BatchedOptions,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { of } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { Engine } from '../../lib/engine/index.js';
import { startApp, startContext } from '../support/app.js';

const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 10_000, interval: 5 });
const outcomes = async (calls: Promise<unknown>[]) =>
  (await Promise.allSettled(calls)).map((result) =>
    result.status === 'fulfilled' ? result.value : (result.reason.code ?? result.reason.message),
  );

/** An app whose one route runs whatever a test passes to `inRequest`. */
async function start(batched: Omit<BatchedOptions, 'method'>, options?: ResilienceModuleOptions) {
  @Injectable()
  class Store {
    readonly batches: unknown[][] = [];
    readonly signals: (AbortSignal | undefined)[] = [];
    answer = async (ids: unknown[]): Promise<unknown[]> => ids;

    @Batched({ method: 'getMany', ...batched })
    async get(_id: unknown): Promise<unknown> {
      throw new Error('the body must not run');
    }

    @Resilient({ group: 'store' })
    async getMany(ids: unknown[]): Promise<unknown[]> {
      this.batches.push(ids);
      this.signals.push(currentCall()?.signal);
      return this.answer(ids);
    }
  }

  const jobs: (() => unknown)[] = [];
  @Controller()
  class Routes {
    @Get() async run(@Query('job') job: string) {
      return { value: await jobs[Number(job)]!() };
    }
  }

  const started = await startApp('express', {
    controllers: [Routes],
    providers: [Store, { provide: 'other', useClass: Store }],
    options,
  });
  const request = (job: () => unknown, init?: RequestInit) =>
    fetch(`${started.url}?job=${jobs.push(job) - 1}`, init);
  const inRequest = async (job: () => unknown, init?: RequestInit) =>
    ((await (await request(job, init)).json()) as { value: unknown }).value;
  const store = started.app.get(Store);
  const getAll = (...ids: unknown[]) => outcomes(ids.map((id) => store.get(id)));
  const list = started.resilience.command('Store.getMany');
  return {
    ...started,
    store,
    other: started.app.get<Store>('other'),
    list,
    request,
    inRequest,
    getAll,
  };
}

const withFallback = {
  commands: { 'Store.getMany': { fallback: (ids: unknown[]) => ids.map(() => 'spare') } },
};
const hang = () => new Promise<never>(() => {});

describe('within a request', () => {
  it('makes one call to the circuit out of the calls of one turn', async () => {
    const { store, list, inRequest, getAll } = await start({});
    expect(await inRequest(async () => [await getAll(1, 2, 3), await getAll(4)])).toEqual([
      [1, 2, 3],
      [4],
    ]);
    expect(store.batches).toEqual([[1, 2, 3], [4]]);
    expect(list.stats()).toMatchObject({ counts: { success: 2 }, activity: { batched: 4 } });
  });

  it('passes falsy and equal arguments and results by position', async () => {
    const { store, inRequest, getAll } = await start({});
    const ids = [0, '', false, null, undefined, 7, 7];
    let results;
    await inRequest(async () => (results = await getAll(...ids)));
    expect([results, store.batches]).toEqual([ids, [ids]]);
  });

  it('never mixes requests or instances, and waits for the window', async () => {
    const { store, other, clock, inRequest } = await start({ window: '50ms' });
    let begun = 0;
    const replies = ['a', 'b'].map((name) =>
      inRequest(async () => {
        const early = [store.get(`${name}1`), other.get(name)];
        const late = clock.sleep(49).then(() => store.get(`${name}2`));
        begun++;
        return Promise.all([...early, late]);
      }),
    );
    await until(() => begun === 2);
    await clock.advance(49);
    expect(store.batches).toEqual([]);
    await clock.advance(1);
    await Promise.all(replies);
    expect(store.batches.map(String).toSorted()).toEqual(['a1,a2', 'b1,b2']);
    expect(other.batches.map(String).toSorted()).toEqual(['a', 'b']);
  });

  it('sends each call alone outside a request', async () => {
    const { store, getAll } = await start({});
    expect([await getAll(1, 2), store.batches]).toEqual([
      [1, 2],
      [[1], [2]],
    ]);
  });

  it("answers with the list's fallback when the call around it times out", async () => {
    const { store, clock, resilience, request, getAll } = await start({}, withFallback);
    store.answer = hang;
    const reply = request(() => resilience.run({ key: 'outer' }, () => getAll(1, 2)));
    await until(() => store.batches.length);
    await clock.advance(950);
    expect(await (await reply).json()).toEqual({ value: ['spare', 'spare'] });
  });

  it.each([
    [withFallback, 'spare'],
    [{}, 'TIMEOUT'],
  ])("ends at the sender's deadline", async (options, result) => {
    const { store, clock, inRequest, getAll } = await start(
      {},
      { ...options, inbound: { deadline: true } },
    );
    store.answer = hang;
    const reply = inRequest(() => getAll(1, 2), { headers: { 'x-request-timeout': '100' } });
    await until(() => store.batches.length);
    await clock.advance(100);
    expect(await reply).toEqual([result, result]);
  });
});

it("gives a batched call its value when a stall outlasts the sender's deadline", async () => {
  const { store, clock, inRequest, getAll } = await start({}, { inbound: { deadline: true } });
  store.answer = (ids) => clock.sleep(410).then(() => ids);
  const reply = inRequest(() => getAll(1), { headers: { 'x-request-timeout': '300' } });
  await until(() => store.batches.length);
  clock.stall(400);
  await clock.advance(10);
  expect(await reply).toEqual([1]);
});

describe.each(['request', 'app'] as const)('with a %s cache on the single method', (scope) => {
  async function startUsers(load: (ids: number[]) => Promise<number[]>) {
    @Controller()
    class Users {
      @Resilient({ cache: { scope, keyBy: (id: number) => id } })
      @Batched({ method: 'getMany' })
      async get(_id: number): Promise<number> {
        throw new Error('the body must not run');
      }

      @Resilient()
      async getMany(ids: number[]): Promise<number[]> {
        return load(ids);
      }

      @Get() all(@Query('count') count: string) {
        return outcomes(Array.from({ length: Number(count) }, (_, id) => this.get(id)));
      }
    }
    const { url, resilience } = await startApp('express', { controllers: [Users] });
    const getAll = async (count: number) => (await fetch(`${url}?count=${count}`)).json();
    return {
      getAll,
      single: resilience.command('Users.get'),
      list: resilience.command('Users.getMany'),
    };
  }

  it('counts a failed batch once, and opens only after twenty', async () => {
    const { getAll, single, list } = await startUsers(() => Promise.reject(new Error('down')));
    expect(await getAll(25)).toEqual(Array(25).fill('down'));
    expect(list.stats().counts.failure).toBe(1);
    for (let batch = 2; batch < 20; batch++) await getAll(25);
    expect(single.state).toBe('closed');
    await getAll(25);
    expect(single.state).toBe('open');
  });

  it("does not take the first item's own error for the batch's", async () => {
    const { getAll, single } = await startUsers(async (ids) =>
      ids.map((id) => id || (new Error('bad') as any)),
    );
    for (let batch = 0; batch < 21; batch++) expect(await getAll(3)).toEqual(['bad', 1, 2]);
    expect(single.state).toBe('closed');
  });

  it('answers 2,000 ids from one batch', async () => {
    const { getAll, list } = await startUsers(async (ids) => ids);
    expect(await getAll(2000)).toEqual(Array.from({ length: 2000 }, (_, id) => id));
    expect(list.stats().counts.success).toBe(1);
  });
});

describe('app-wide', () => {
  const APP = { scope: 'app' } as const;

  it('sends a full batch at once, and the rest after the window', async () => {
    const { store, clock, getAll } = await start({ ...APP, maxSize: 2 });
    const results = getAll(1, 2, 3, 4, 5);
    await clock.advance(9);
    expect(store.batches.map(String)).toEqual(['1,2', '3,4']);
    await clock.advance(1);
    expect([await results, store.batches.length]).toEqual([[1, 2, 3, 4, 5], 3]);
  });

  it('works without a context', async () => {
    const { store, getAll } = await start({ ...APP, window: 0 }, { context: false });
    expect([await getAll(1, 2), store.batches]).toEqual([[1, 2], [[1, 2]]]);
  });

  it("runs outside every caller's context, and gives each its own back", async () => {
    const { store } = await start({ ...APP, window: 0 });
    const user = new AsyncLocalStorage<string>();
    store.answer = async (ids) => ids.map(() => user.getStore());
    const as = (name: string) => user.run(name, async () => [await store.get(1), user.getStore()]);
    expect(await Promise.all([as('a'), as('b')])).toEqual([
      [undefined, 'a'],
      [undefined, 'b'],
    ]);
  });

  it('forbids caching of every response that a fallback fed', async () => {
    const { store, request } = await start({ ...APP, maxSize: 2 }, withFallback);
    store.answer = () => Promise.reject(new Error('down'));
    const replies = await Promise.all([1, 2].map((id) => request(() => store.get(id))));
    expect(replies.map(({ headers }) => headers.get('cache-control'))).toEqual([
      'no-store',
      'no-store',
    ]);
  });

  it('lets a caller time out without failing the others or losing its item', async () => {
    const { store, clock, resilience } = await start(APP);
    store.answer = (ids) => clock.sleep(500).then(() => ids);
    const within = (timeout: number) =>
      resilience.run({ key: 'k', timeout }, () => store.get(timeout));
    const results = outcomes([within(5), within(100), within(1000)]);
    await clock.advance(100);
    expect(resilience.command('k').stats()).toMatchObject({ overdue: 2, counts: { timeout: 2 } });
    await clock.advance(410);
    expect(await results).toEqual(['TIMEOUT', 'TIMEOUT', 1000]);
    expect([store.batches, store.signals[0]!.aborted]).toEqual([[[5, 100, 1000]], false]);
  });

  it('leaves out an interrupted call that was not yet sent', async () => {
    const { store, clock, resilience } = await start(APP);
    const interrupted = { key: 'k', timeout: 5, interruptOnTimeout: true };
    const results = outcomes([resilience.run(interrupted, () => store.get(1)), store.get(2)]);
    await clock.advance(10);
    expect(await results).toEqual(['TIMEOUT', 2]);
    expect(store.batches).toEqual([[2]]);
  });

  it('sends the write of a body that has already timed out', async () => {
    const { store, clock, resilience } = await start({ ...APP, window: 0 });
    const late = () => clock.sleep(20).then(() => store.get('write'));
    const result = outcomes([resilience.run({ key: 'k', timeout: 10 }, late)]);
    await clock.advance(20);
    expect(await result).toEqual(['TIMEOUT']);
    expect(store.batches).toEqual([['write']]);
  });

  it.each([
    ['sorts', (ids: any[]) => ids.sort((one, other) => one - other)],
    ['reverses', (ids: any[]) => ids.reverse()],
    ['swaps items of', (ids: any[]) => (([ids[0], ids[1]] = [ids[1], ids[0]]), ids)],
  ])('fails clearly if the list method %s its argument', async (_, reorder) => {
    const { store, getAll } = await start({ ...APP, window: 0 });
    store.answer = async (ids) => reorder(ids);
    const refusal = expect.stringContaining('Store.getMany must not reorder its argument');
    expect(await getAll(3, 1, 2)).toEqual([refusal, refusal, refusal]);
  });

  it('lets the list method take its argument apart in order', async () => {
    const { store, getAll } = await start({ ...APP, window: 0 });
    store.answer = async (ids) => [...ids.splice(0, 2), ...ids.splice(0, 2)];
    expect(await getAll(3, 1, 2)).toEqual([3, 1, 2]);
  });

  it("answers a retry that meets its failed attempt's item in the batch", async () => {
    const { store, clock, resilience } = await start({ ...APP, window: 50 });
    const options = { key: 'k', retry: { delay: 0 } };
    const result = outcomes([
      resilience.run(options, async ({ attempt }) => {
        const early = store.get(1);
        if (attempt === 1) throw new Error('flaky');
        return early;
      }),
    ]);
    await clock.advance(50);
    expect(await result).toEqual([1]);
    expect(store.batches).toEqual([[1]]);
  });

  it('does not tell a dropped hedge that its item is safe to repeat', async () => {
    const { store, clock, resilience } = await start({ ...APP, window: 50 });
    const errors: unknown[] = [];
    const body = () => store.get(1).catch((error) => errors.push(error));
    const result = resilience.run({ key: 'k', hedge: { after: 10 } }, body);
    await clock.advance(50);
    expect([await result, errors]).toMatchObject([1, [{ code: 'CANCELLED', started: true }]]);
  });

  it('ends only once the call of a hedge that is dropped and interrupted', async () => {
    const { app, store, clock, resilience } = await start({ ...APP, window: 50 });
    const options = { key: 'k', hedge: { after: 10 }, interruptOnTimeout: true };
    const result = outcomes([resilience.run(options, () => store.get(1))]);
    await clock.advance(50);
    expect(await result).toEqual([1]);
    // Below zero, shutdown would miss a running call.
    expect(app.get(Engine).inFlight.count).toBe(0);
  });

  it('does not deadlock in a group that its callers have filled', async () => {
    const groups = { store: { bulkhead: { maxConcurrent: 2, maxQueue: 0 } } };
    const { store, resilience } = await start({ ...APP, window: 0 }, { groups });
    const calls = [1, 2].map((id) =>
      resilience.run({ key: 'k', group: 'store' }, () => store.get(id)),
    );
    expect(await outcomes(calls)).toEqual([1, 2]);
  });

  it.each([
    [['secret'], 'a list of 1'],
    [[1, 2, 3], 'a list of 3'],
    [undefined, 'no list'],
  ])('fails every caller when the list method gives %j for two', async (given, said) => {
    const { store, getAll } = await start({ ...APP, window: 0 });
    store.answer = async () => given as unknown[];
    const message = `Store.getMany must give one result for each argument, in order, but gave ${said} for 2`;
    expect(await getAll(1, 2)).toEqual([message, message]);
  });

  it('fails only the caller whose result is an error', async () => {
    const { store, getAll } = await start({ ...APP, window: 0 });
    store.answer = async () => [1, new NotFoundException('no 2')];
    expect(await getAll(1, 2)).toEqual([1, 'no 2']);
  });

  it('gives every caller the very error, still ignored if the list method ignores it', async () => {
    class Invalid extends Error {}
    const commands = { 'Store.getMany': { ignoreErrors: [Invalid] } };
    const { store, resilience } = await start({ ...APP, window: 0 }, { commands });
    const error = new Invalid();
    store.answer = () => Promise.reject(error);
    const call = () => resilience.run({ key: 'k', fallback: () => 0 }, () => store.get(1));
    for (const thrown of await Promise.all([call, call].map((run) => run().catch((e) => e))))
      expect(thrown).toBe(error);
  });
});

@Injectable()
class Stacked {
  readonly batches: number[][] = [];

  @Resilient({ fallback: () => -1 })
  @Batched({ method: 'list', scope: 'app', window: 0 })
  async below(id: number) {
    return id;
  }

  @Batched({ method: 'list', scope: 'app', window: 0 })
  @Resilient({ fallback: () => -1 })
  async above(id: number) {
    return id;
  }

  @Batched({ method: 'list' })
  async alone(id: number) {
    return id;
  }

  protected list(ids: number[]) {
    this.batches.push(ids);
    return of(ids.map((id) => (id === 0 ? new Error('broken') : id * 10)));
  }
}

it.each(['below', 'above'] as const)('works %s @Resilient on one method', async (name) => {
  const stacked = (await startContext({ providers: [Stacked] })).app.get(Stacked);
  expect(await Promise.all([stacked[name](0), stacked[name](1)])).toEqual([-1, 10]);
  expect(stacked.batches).toEqual([[0, 1]]);
});

it('calls the list method singly, with a warning, on an instance that Nest did not make', async () => {
  const { logs } = await startContext();
  expect(await outcomes([new Stacked().alone(2), new Stacked().alone(0)])).toEqual([20, 'broken']);
  expect(logs.filter((line) => line.includes('Stacked.alone is not batched'))).toHaveLength(1);
});

it("batches calls that another provider's constructor makes", async () => {
  const { app } = await startContext({
    providers: [
      Stacked,
      {
        provide: 'early',
        inject: [Stacked],
        useFactory: (stacked: Stacked) => Promise.all([stacked.below(1), stacked.below(2)]),
      },
    ],
  });
  expect([app.get('early'), app.get(Stacked).batches]).toEqual([[10, 20], [[1, 2]]]);
});
