import { Injectable } from '@nestjs/common';
import {
  currentCall,
  Resilient,
  ResilientDefaults,
  type FailedCallInfo,
  type ResilienceError,
} from 'nestjs-breakwater';
import { of } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, errorOf, never, track } from './helpers.js';

describe("a method's fallback", () => {
  @Injectable()
  class Prices {
    @Resilient({ fallback: 'guess', timeout: 100, bulkhead: { maxConcurrent: 1, maxQueue: 0 } })
    async quote(item: string, _count = 1): Promise<unknown> {
      return item === 'hang' ? never() : boom();
    }

    guess(item: string, count: number | undefined, error: Error) {
      return { self: this, item, count, cause: (error as ResilienceError).code ?? error.message };
    }
  }

  it('gets the instance, the arguments and a cause that tells what happened', async () => {
    const { app, clock, resilience } = await startContext({ providers: [Prices] });
    const prices = app.get(Prices);
    expect(await prices.quote('tea', 2)).toEqual({
      self: prices,
      item: 'tea',
      count: 2,
      cause: 'boom',
    });
    const hanging = prices.quote('hang');
    expect(await prices.quote('tea')).toMatchObject({ cause: 'BULKHEAD_FULL' });
    await clock.advance(100);
    expect(await hanging).toMatchObject({ item: 'hang', cause: 'TIMEOUT' });
    resilience.command('Prices.quote').force('open');
    expect(await prices.quote('tea')).toMatchObject({ cause: 'CIRCUIT_OPEN' });
  });

  it('finds the error in one place, however many arguments were passed', async () => {
    const { app } = await startContext({ providers: [Prices] });
    const quote = app.get(Prices).quote.bind(app.get(Prices)) as (
      ...args: unknown[]
    ) => Promise<unknown>;
    expect(await quote()).toMatchObject({ count: undefined, cause: 'boom' });
    expect(await quote('tea', 2, 'extra', 'more')).toMatchObject({ count: 2, cause: 'boom' });
  });

  it('can be replaced from the module', async () => {
    const { app } = await startContext({
      providers: [Prices],
      options: { commands: { 'Prices.quote': { fallback: false } } },
    });
    expect((await errorOf(app.get(Prices).quote('tea'))).message).toBe('boom');
  });

  it("runs outside the failed call's timeout and slot", async () => {
    const { resilience, clock } = await startContext();
    const options = { key: 'dep', timeout: 10, bulkhead: { maxConcurrent: 1, maxQueue: 0 } };
    const slow = track(
      resilience.run({ ...options, fallback: () => clock.sleep('1m').then(currentCall) }, boom),
    );
    await clock.advance(0);
    expect(await resilience.run(options, () => 'free')).toBe('free');
    await clock.advance('1m');
    expect(slow).toEqual({ settled: true, value: undefined });
  });

  it('runs once when timed-out work fails later', async () => {
    const { resilience, clock } = await startContext();
    const fallback = vi.fn();
    track(resilience.run({ key: 'dep', timeout: 10, fallback }, () => clock.sleep(20).then(boom)));
    await clock.advance(20);
    expect(fallback).toHaveBeenCalledTimes(1);
  });

  it('is subject to fallbackIf and maxConcurrentFallbacks', async () => {
    const { resilience } = await startContext();
    const picky = {
      key: 'picky',
      fallback: () => 'spare',
      fallbackIf: (error: Error) => error.message !== 'boom',
    };
    expect((await errorOf(resilience.run(picky, boom))).message).toBe('boom');
    expect(await resilience.run(picky, () => Promise.reject(new Error('other')))).toBe('spare');
    const limited = { key: 'limited', fallback: never, maxConcurrentFallbacks: 1 };
    const first = track(resilience.run(limited, boom));
    expect([(await errorOf(resilience.run(limited, boom))).message, first.settled]).toEqual([
      'boom',
      false,
    ]);
  });
});

describe('errors keep their identity', () => {
  it.each([
    new (class Mine extends Error {})(),
    'text',
    undefined,
    null,
    Object.freeze({ a: 1 }),
    Object.create(null),
  ])('%o', async (thrown) => {
    const { resilience } = await startContext();
    const fail = () => {
      throw thrown;
    };
    expect(await errorOf(resilience.run({ key: 'plain' }, fail))).toBe(thrown);
    expect(
      await errorOf(
        resilience.run({ key: 'rethrown', fallback: (error) => Promise.reject(error) }, fail),
      ),
    ).toBe(thrown);
    expect(await errorOf(resilience.run({ key: 'replaced', fallback: fail }, boom))).toBe(thrown);
    expect(counted(resilience.command('replaced'))).toEqual({ failure: 1, fallbackFailure: 1 });
  });

  it("and their stack still shows the user's calling code", async () => {
    @Injectable()
    class Service {
      @Resilient()
      async fail(): Promise<void> {
        throw new Error('boom');
      }
    }
    const { app } = await startContext({ providers: [Service] });
    const placeOrder = () => app.get(Service).fail();
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 10;
    const result = placeOrder();
    Error.stackTraceLimit = limit;
    expect((await errorOf(result)).stack).toContain('placeOrder');
  });
});

describe("a class's default fallback", () => {
  @Injectable()
  @ResilientDefaults({ defaultFallback: 'sorry', timeout: 300 })
  class Shop {
    @Resilient()
    list(_page: number): Promise<unknown> {
      return boom();
    }

    @Resilient({ fallback: false })
    strict(): Promise<unknown> {
      return boom();
    }

    @Resilient({ fallback: 'list' })
    search(_page: number): Promise<unknown> {
      return boom();
    }

    plain() {
      return boom();
    }

    sorry(error: Error, call: FailedCallInfo): unknown {
      return { message: error.message, ...call };
    }
  }

  it('gets the error, the key and the arguments', async () => {
    const { app } = await startContext({ providers: [Shop] });
    expect(await app.get(Shop).list(2)).toEqual({ message: 'boom', key: 'Shop.list', args: [2] });
  });

  it('leaves alone methods that opt out or are not decorated', async () => {
    const { app } = await startContext({ providers: [Shop] });
    await expect(app.get(Shop).strict()).rejects.toThrow('boom');
    await expect(app.get(Shop).plain()).rejects.toThrow('boom');
  });

  it('ends a chain, in which each link is its own command', async () => {
    const { app, resilience } = await startContext({ providers: [Shop] });
    expect(await app.get(Shop).search(1)).toMatchObject({ key: 'Shop.list' });
    for (const key of ['Shop.search', 'Shop.list'])
      expect(counted(resilience.command(key))).toEqual({ failure: 1, fallbackSuccess: 1 });
  });

  it('is inherited field by field, and may give an Observable for a Promise', async () => {
    @Injectable()
    @ResilientDefaults({ group: 'outlet' })
    class Outlet extends Shop {
      override sorry() {
        return of('first', 'last');
      }
    }
    const { app, resilience } = await startContext({ providers: [Outlet] });
    expect(await app.get(Outlet).list(1)).toBe('last');
    expect(resilience.command('Outlet.list').options).toMatchObject({
      timeout: 300,
      group: 'outlet',
    });
  });

  it('may be protected itself', async () => {
    @Injectable()
    @ResilientDefaults({ defaultFallback: 'backup' })
    class Store {
      @Resilient()
      read(): Promise<unknown> {
        return boom();
      }

      @Resilient()
      async backup(): Promise<unknown> {
        throw new Error('backup failed');
      }
    }
    const { app } = await startContext({ providers: [Store] });
    await expect(app.get(Store).read()).rejects.toThrow('backup failed');
  });
});
