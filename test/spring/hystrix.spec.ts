import { Injectable } from '@nestjs/common';
import { BulkheadFullError, Resilient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { convert } from './load.js';

const MS = 'execution.isolation.thread.timeoutInMilliseconds';
const TIMED = 'execution.timeout.enabled';
const STRATEGY = 'execution.isolation.strategy';
const PERMITS = 'execution.isolation.semaphore.maxConcurrentRequests';

@Injectable()
class Invoices {
  @Resilient({ timeout: 300, group: 'billing' })
  async find() {}

  @Resilient({ group: 'billing' })
  async list(until?: Promise<void>) {
    await until;
  }

  @Resilient({ fallback: () => 'fallback' })
  async fail(): Promise<string> {
    throw new Error('down');
  }
}

@Injectable()
class Payments {
  @Resilient()
  async list() {}
}

async function boot(hystrix: object) {
  const { options, warnings, mistakes } = convert({ hystrix });
  expect(mistakes).toEqual([]);
  const started = await startContext({ options, providers: [Invoices, Payments] });
  const optionsOf = (key: string) => started.resilience.command(key).options;
  return { ...started, warnings, optionsOf, invoices: started.app.get(Invoices) };
}

describe('command names', () => {
  it.each(['Invoices.find', 'find', 'Invoices#find(String,int[])', 'invoices.find'])(
    '%s finds its method, and outranks the decorator',
    async (name) => {
      const { optionsOf, logs } = await boot({
        command: { default: { [MS]: 9 }, [name]: { [MS]: 50 } },
      });
      const keys = ['Invoices.find', 'Invoices.list'];
      expect(keys.map((key) => optionsOf(key).timeout)).toEqual([50, 9]);
      expect(logs.filter((line) => line.startsWith('warn'))).toEqual([]);
    },
  );

  it('stop the boot when several commands fit', async () => {
    await expect(boot({ command: { list: { [MS]: 50 } } })).rejects.toThrow(
      'fits several commands: Invoices.list, Payments.list',
    );
  });

  it("are never taken for another class's method", async () => {
    const { optionsOf, logs } = await boot({ command: { 'Refunds#find()': { [MS]: 50 } } });
    expect(optionsOf('Invoices.find').timeout).toBe(300);
    expect(logs).toContainEqual(expect.stringContaining('"Refunds#find()"] matches nothing'));
  });

  it('give a warning for overloads', () => {
    const command = { 'A#get(int)': { [MS]: 1 }, 'A#get(String)': { [MS]: 2 } };
    expect(convert({ hystrix: { command } }).warnings).toEqual([
      expect.stringContaining('A#get(int) and A#get(String) are one method here'),
    ]);
  });
});

describe('each switch is inherited on its own, as in Hystrix', () => {
  it('for the timeout', async () => {
    const { optionsOf } = await boot({
      command: {
        default: { [TIMED]: false, [MS]: 70 },
        find: { [TIMED]: true },
        fail: { [MS]: 5 },
      },
    });
    expect(optionsOf('Invoices.find').timeout).toBe(70);
    expect(optionsOf('Invoices.fail').timeout).toBe(false);
  });

  it('for the circuit', async () => {
    const { optionsOf } = await boot({
      command: {
        default: { circuitBreaker: { enabled: false, requestVolumeThreshold: 0 } },
        find: {
          circuitBreaker: { enabled: true, forceOpen: true, forceClosed: true },
          'metrics.rollingStats.timeInMilliseconds': 60_000,
        },
        fail: { circuitBreaker: { errorThresholdPercentage: 10 } },
      },
    });
    expect(optionsOf('Invoices.find').circuitBreaker).toMatchObject({
      minimumCalls: 1,
      window: 60_000,
      force: 'open',
    });
    expect(optionsOf('Invoices.fail').circuitBreaker).toBe(false);
  });

  it('for the fallback', async () => {
    const off = { default: { 'fallback.enabled': false } };
    await expect((await boot({ command: off })).invoices.fail()).rejects.toThrow('down');
    const { invoices } = await boot({ command: { ...off, fail: { 'fallback.enabled': true } } });
    expect(await invoices.fail()).toBe('fallback');
  });

  it('except that a default force cannot be lifted', () => {
    const command = {
      default: { 'circuitBreaker.forceOpen': true },
      find: { 'circuitBreaker.forceOpen': false },
    };
    expect(convert({ hystrix: { command } }).mistakes).toEqual([
      expect.stringContaining('find.circuitBreaker.forceOpen cannot lift a default force'),
    ]);
  });
});

describe('pools', () => {
  const grows = { allowMaximumSizeToDivergeFromCoreSize: true };

  it.each([
    [{ coreSize: 4 }, 4, 0, ['will turn away bursts']],
    [{ coreSize: 4, maxQueueSize: -1, queueSizeRejectionThreshold: 9 }, 4, 0, ['bursts']],
    [{ coreSize: 4, maxQueueSize: 100 }, 4, 5, ['queues only 5 calls']],
    [{ maxQueueSize: 8, queueSizeRejectionThreshold: 20 }, undefined, 8, []],
    [{ coreSize: 4, maximumSize: 30, maxQueueSize: 2 }, 4, 2, ['maximumSize has no effect']],
    [{ coreSize: 0, maximumSize: 30, maxQueueSize: 2, ...grows }, 30, 2, []],
  ])('%j has its real limits', (pool, maxConcurrent, maxQueue, expected) => {
    const { options, warnings } = convert({ hystrix: { threadpool: { default: pool } } });
    expect(options.defaults).toEqual({ bulkhead: { maxConcurrent, maxQueue } });
    expect(warnings).toEqual(expected.map((text) => expect.stringContaining(text)));
  });

  it('inherit from the default pool, and limit a real group', async () => {
    const { invoices, clock } = await boot({
      threadpool: {
        default: { coreSize: 1, maxQueueSize: 100, queueSizeRejectionThreshold: 50 },
        billing: { queueSizeRejectionThreshold: 1 },
      },
    });
    const admitted = [invoices.list(clock.sleep(10)), invoices.find()];
    await expect(invoices.find()).rejects.toBeInstanceOf(BulkheadFullError);
    await clock.advance(10);
    await Promise.all(admitted);
  });

  it("leave a command's semaphore to that command", async () => {
    const { optionsOf } = await boot({
      command: {
        default: { [PERMITS]: 3 },
        find: { [STRATEGY]: 'SEMAPHORE' },
        fail: { threadPoolKeyOverride: 'billing' },
      },
      threadpool: { default: { coreSize: 20 } },
    });
    expect(optionsOf('Invoices.find').bulkhead).toMatchObject({ maxConcurrent: 3, maxQueue: 0 });
    expect(optionsOf('Invoices.list').bulkhead).toMatchObject({ maxConcurrent: 20 });
    expect(optionsOf('Invoices.fail').group).toBe('billing');
  });
});

describe('other keys', () => {
  it.each([
    'hystrix.command.default.requestLog.enabled',
    'hystrix.command.find.execution.isolation.thread.interrupt-on-timeout',
    'hystrix.threadpool.default.keepAliveTimeMinutes',
    'hystrix.collapser.default.timerDelayInMilliseconds',
    'hystrix.shareSecurityContext',
    'hystrix.dashboard.proxy-stream-allow-list',
    'ribbon.eager-load.enabled',
    'stock.ribbon.NFLoadBalancerRuleClassName',
  ])('%s gives one warning', (key) => {
    const { options, warnings } = convert({ [key]: 1, 'feign.hystrix.enabled': true });
    expect(options).toEqual({});
    expect(warnings).toEqual([expect.stringContaining(`${key} has no effect here`)]);
  });

  it.each([
    [`command.default.${MS.slice(0, -1)}`, `command.default.${MS}`],
    [`command.${MS}`, `command.default.${MS}`],
    ['command.A.b.circuitBreaker.enable', 'command.A.b.circuitBreaker.enabled'],
    ['command.default.execution.fallback.enabled', `command.default.${TIMED}`],
    ['threadpools.io.coreSize', 'threadpool.io.coreSize'],
  ])('hystrix.%s is an error with the nearest real key', (written, nearest) => {
    expect(convert({ hystrix: { [written]: 1 } }).mistakes).toEqual([
      `fromSpringConfig(): hystrix.${written} is not a Hystrix key; did you mean "hystrix.${nearest}"?`,
    ]);
  });

  it('are all listed in one error', () => {
    const command = { a: { [MS]: 0, [TIMED]: 'maybe', [STRATEGY]: 'FIBER' }, b: { timeout: 1 } };
    expect(convert({ hystrix: { command } }).mistakes).toHaveLength(4);
  });
});
