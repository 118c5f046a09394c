import { ResilientCommand, type CallContext } from 'nestjs-breakwater';
import { firstValueFrom, lastValueFrom, Observable, of, toArray } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, errorOf, never, track } from './helpers.js';

describe('run', () => {
  it("fixes a key's settings on its first use, but not its timeout or fallback", async () => {
    const { resilience, clock } = await startContext();
    const at = (options: object) =>
      resilience.run({ key: 'dep', ...options, fallback: () => clock.now() }, never);
    const times = [
      at({ timeout: 100, bulkhead: { maxConcurrent: 5 } }),
      at({ timeout: '2s', bulkhead: { maxConcurrent: 1 } }),
      at({}),
    ];
    await clock.advance('2s');
    expect(await Promise.all(times)).toEqual([100, 2000, 1000]);
    expect(resilience.command('dep').options).toMatchObject({
      timeout: 100,
      bulkhead: { maxConcurrent: 5 },
    });
    await expect(resilience.run({ key: 'dep' }, boom)).rejects.toThrow('boom');
  });

  it("yields to the module's commands and to configure", async () => {
    const { resilience, clock } = await startContext({
      options: { commands: { dep: { timeout: 30 } } },
    });
    const call = () =>
      resilience.run({ key: 'dep', timeout: 500, fallback: () => clock.now() }, never);
    const first = call();
    resilience.command('dep').configure({ timeout: 70 });
    const second = call();
    await clock.advance(70);
    expect([await first, await second]).toEqual([30, 70]);
  });

  it('rejects bad options, on the first use and later, without making a command', async () => {
    const { resilience } = await startContext();
    await expect(resilience.run({} as any, () => 1)).rejects.toThrow('key: must be a string');
    await expect(resilience.run({ key: 'dep', timout: 5 } as any, () => 1)).rejects.toThrow(
      'did you mean "timeout"',
    );
    expect(resilience.commands()).toEqual([]);
    await resilience.run({ key: 'dep' }, () => 1);
    await expect(resilience.run({ key: 'dep', timeout: NaN }, () => 1)).rejects.toThrow(
      'run("dep"): timeout',
    );
  });

  it('refuses a new key past ten thousand', async () => {
    const { resilience } = await startContext();
    for (let id = 0; id < 10_000; id++)
      await resilience.run({ key: `key ${id}`, group: 'all' }, () => id);
    await expect(resilience.run({ key: 'one more' }, () => 0)).rejects.toThrow(
      'already 10000 commands',
    );
    expect(await resilience.run({ key: 'key 7' }, () => 7)).toBe(7);
  });

  it('subscribes to an Observable, and unsubscribes on a timeout', async () => {
    const { resilience, clock } = await startContext();
    const teardown = vi.fn();
    const hanging = track(resilience.run({ key: 'dep' }, () => new Observable(() => teardown)));
    expect(await resilience.run({ key: 'dep' }, () => of(1, 2))).toBe(2);
    await clock.advance('1s');
    expect([
      hanging.error.code,
      teardown.mock.calls.length,
      resilience.command('dep').stats().active,
    ]).toEqual(['TIMEOUT', 1, 0]);
  });
});

describe('a command class', () => {
  class QueryOrder extends ResilientCommand<number> {
    readonly options = { key: 'queryOrder', group: 'orders', timeout: 100 };

    constructor(
      private readonly work: (call: CallContext) => Promise<number> | Observable<number>,
    ) {
      super();
    }

    run(call: CallContext) {
      return this.work(call);
    }

    override fallback(error: Error) {
      return -error.message.length;
    }
  }

  it('executes, and falls back', async () => {
    const { resilience } = await startContext();
    expect(await resilience.execute(new QueryOrder(async (call) => call.remaining()))).toBe(100);
    expect(await resilience.execute(new QueryOrder(boom))).toBe(-4);
  });

  it('is observed lazily', async () => {
    const { resilience } = await startContext();
    const work = vi.fn(() => of(1, 2));
    const result = resilience.observe(new QueryOrder(work));
    expect(work).not.toHaveBeenCalled();
    expect([
      await lastValueFrom(result.pipe(toArray())),
      await firstValueFrom(resilience.observe(new QueryOrder(boom))),
    ]).toEqual([[1, 2], -4]);
  });

  it('needs neither a key nor a fallback', async () => {
    class Ping extends ResilientCommand<void> {
      readonly options = {};
      run = boom;
    }
    const { resilience } = await startContext();
    expect((await errorOf(resilience.execute(new Ping()))).message).toBe('boom');
    expect(counted(resilience.command('Ping'))).toEqual({ failure: 1 });
  });
});

it('names the nearest key when asked for an unknown command', async () => {
  const { resilience } = await startContext();
  await resilience.run({ key: 'rates' }, () => 1);
  expect(() => resilience.command('rate')).toThrow(
    'There is no command "rate"; did you mean "rates"?',
  );
});

it('reports all ten counts, and percentiles within 5%', async () => {
  const { resilience, clock } = await startContext();
  for (let duration = 1; duration <= 200; duration++)
    track(resilience.run({ key: 'dep' }, () => clock.sleep(duration)));
  await clock.advance(200);
  const { counts, latency } = resilience.command('dep').stats();
  expect(counts).toEqual({
    success: 200,
    failure: 0,
    timeout: 0,
    shortCircuited: 0,
    rejected: 0,
    ignored: 0,
    cancelled: 0,
    cacheHit: 0,
    fallbackSuccess: 0,
    fallbackFailure: 0,
  });
  expect(latency).toMatchObject({ count: 200, min: 1, max: 200, mean: 100.5 });
  for (const [found, exact] of [
    [latency.p50, 100],
    [latency.p90, 180],
    [latency.p99, 198],
  ] as const) {
    expect(Math.abs(found / exact - 1)).toBeLessThan(0.05);
  }
});
