import { Get, Injectable, Post } from '@nestjs/common';
import { CircuitOpenError, remote, Resilient, ResilientClient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { convert, load, setEnv } from './load.js';

const TIME_BASED = { slidingWindowType: 'TIME_BASED' };

@Injectable()
class Ledger {
  @Resilient({ key: 'bank' })
  async charge(): Promise<void> {
    throw new Error('down');
  }

  @Resilient({ group: 'ledger' })
  async find() {}

  @Resilient({ group: 'ledger' })
  async findAll() {}
}

async function boot(resilience4j: object) {
  const { options, warnings, mistakes } = convert({ resilience4j });
  expect(mistakes).toEqual([]);
  const started = await startContext({ options, providers: [Ledger] });
  const optionsOf = (key: string) => started.resilience.command(key).options;
  return { ...started, warnings, optionsOf };
}

function instance(family: string, settings: object) {
  const { options, ...said } = convert({ [`resilience4j.${family}.instances.bank`]: settings });
  return { command: options.commands?.bank, ...said };
}

describe('a duration', () => {
  it.each([
    ['500', 500],
    ['2s', 2000],
    ['2S', 2000],
    ['1.1s', 1100],
    ['250ms', 250],
    ['1500us', 1.5],
    ['2m', 120_000],
    ['PT2.5S', 2500],
    ['pt1m0,5s', 60_500],
    ['P1DT1H', 90_000_000],
  ])('%s is %d ms', (timeoutDuration, timeout) => {
    expect(instance('timelimiter', { timeoutDuration }).command).toEqual({ timeout });
  });

  it.each(['0', '-1s', '2sec', '1.500', '1,500', 'PT', 'P1M', '25d', ''])(
    '"%s" is refused at its line',
    (text) => {
      const { mistakes } = load({
        'a.properties': `\nresilience4j.timelimiter.instances.a.timeoutDuration=${text}`,
      });
      expect(mistakes).toEqual([expect.stringMatching(/^a.properties:2: .* must be a duration/)]);
    },
  );
});

describe('an instance', () => {
  it.each([
    ['bank', 'bank'],
    ['find', 'Ledger.find'],
    ['find-all', 'Ledger.findAll'],
    ['Ledger.find', 'Ledger.find'],
    ['[Ledger#find(Long)]', 'Ledger.find'],
    ['LedgerfindLong', 'Ledger.find'],
    ['LedgerfindAllStringint', 'Ledger.findAll'],
  ])('named %s finds %s alone', async (name, key) => {
    const { optionsOf } = await boot({
      timelimiter: { instances: { [name]: { timeoutDuration: 70 } } },
    });
    const keys = ['bank', 'Ledger.find', 'Ledger.findAll'];
    expect(keys.filter((each) => optionsOf(each).timeout === 70)).toEqual([key]);
  });

  it('gives way to an environment variable', () => {
    setEnv('RESILIENCE4J_TIMELIMITER_INSTANCES_BANK_TIMEOUTDURATION', '9s');
    expect(instance('timelimiter', { timeoutDuration: 1 }).command).toEqual({ timeout: 9000 });
  });

  it('may stand under the older name, backends', () => {
    const { options } = convert({
      'resilience4j.circuitbreaker.backends.bank': { ringBufferSizeInClosedState: 6 },
    });
    expect(options.commands?.bank?.circuitBreaker).toMatchObject({ minimumCalls: 6 });
  });

  it.each([
    [
      { instances: { a: { baseConfig: 'shard' } }, configs: { shared: { maxAttempts: 2 } } },
      'did you mean "shared"?',
    ],
    [
      { instances: { a: { baseConfig: 'b' } }, configs: { b: { baseConfig: 'b' } } },
      'inherit from each other',
    ],
    [{ instances: { a: { maxAttempts: 0 } } }, 'must be a whole number from 1'],
    [{ instances: { a: 'maxAttempts:2' } }, 'with a plain space'],
  ])('is refused in %j', (retry, cause) => {
    expect(convert({ resilience4j: { retry } }).mistakes).toEqual([expect.stringContaining(cause)]);
  });
});

describe('configs.default', () => {
  it('reaches every command, but turns on no retry and no rate limit', async () => {
    const { optionsOf, warnings } = await boot({
      'circuitbreaker.configs.default': { ...TIME_BASED, minimumNumberOfCalls: 7 },
      'timelimiter.configs.default.timeoutDuration': '3s',
      'bulkhead.configs.default.maxConcurrentCalls': 9,
      'retry.configs.default.maxAttempts': 5,
      'ratelimiter.configs.default.limitForPeriod': 1,
    });
    expect(optionsOf('Ledger.find')).toMatchObject({
      timeout: 3000,
      circuitBreaker: { minimumCalls: 7, window: 100_000, openFor: 60_000 },
      bulkhead: { maxConcurrent: 9, maxQueue: 0 },
      retry: false,
      rateLimit: false,
    });
    expect(warnings).toEqual([
      expect.stringContaining('ratelimiter.configs.default: limits only'),
      expect.stringContaining('default bulkhead: limits every command'),
      expect.stringContaining('retry.configs.default: retries nothing by itself'),
    ]);
  });

  it('passes no backoff or state to an instance that has its own', async () => {
    const { optionsOf } = await boot({
      'circuitbreaker.configs.default': {
        waitDurationInOpenState: '1s',
        enableExponentialBackoff: true,
        initialState: 'METRICS_ONLY',
      },
      'circuitbreaker.instances.bank': { waitDurationInOpenState: '2s', initialState: 'CLOSED' },
    });
    expect(optionsOf('bank').circuitBreaker).toMatchObject({
      maxOpenFor: 2000,
      observeOnly: false,
    });
    expect(optionsOf('Ledger.find').circuitBreaker).toMatchObject({
      maxOpenFor: 3_600_000,
      observeOnly: true,
    });
  });

  it('outranks Hystrix, with a warning', () => {
    const { options, warnings } = convert({
      'hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds': 5,
      'resilience4j.timelimiter.configs.default.timeoutDuration': 6,
    });
    expect(options.defaults).toEqual({ timeout: 6 });
    expect(warnings).toEqual([expect.stringContaining("outranks Hystrix's")]);
  });
});

describe('a count-based window', () => {
  it('opens the circuit however rare the calls are, and gives one warning for all instances', async () => {
    const { app, clock, warnings } = await boot({
      'circuitbreaker.instances': {
        bank: { slidingWindowSize: 4 },
        find: { slidingWindowSize: 50 },
      },
    });
    const charge = () => app.get(Ledger).charge();
    for (let call = 0; call < 4; call++) {
      await clock.advance(120_000);
      await expect(charge()).rejects.toThrow('down');
    }
    await expect(charge()).rejects.toThrow(CircuitOpenError);
    expect(warnings).toEqual([
      expect.stringMatching(/instances.bank, .*instances.find: a COUNT_BASED/),
    ]);
  });
});

describe('a bulkhead', () => {
  it('takes its command out of a shared group', async () => {
    const { optionsOf } = await boot({ 'bulkhead.instances.find.maxConcurrentCalls': 2 });
    expect(optionsOf('Ledger.find').bulkhead).toMatchObject({ maxConcurrent: 2, maxQueue: 0 });
    expect(optionsOf('Ledger.findAll').bulkhead).toMatchObject({ maxConcurrent: 256 });
  });

  it('outranks a thread pool of the same name, with a warning', () => {
    const { options, warnings } = convert({
      'resilience4j.bulkhead.instances.a.maxConcurrentCalls': 2,
      'resilience4j.threadPoolBulkhead.instances.a.maxThreadPoolSize': 3,
    });
    expect(options.commands?.a?.bulkhead).toEqual({ maxConcurrent: 2, maxQueue: 0 });
    expect(warnings).toEqual(['a: has a bulkhead, so its thread-pool-bulkhead has no effect']);
  });
});

describe('a retry', () => {
  it('gives each attempt the time limit, and the call time for all of them', async () => {
    const { optionsOf } = await boot({
      'timelimiter.instances.bank.timeoutDuration': '2s',
      'retry.instances.bank': {
        maxAttempts: 4,
        waitDuration: 100,
        enableExponentialBackoff: true,
        exponentialBackoffMultiplier: 2,
      },
    });
    expect(optionsOf('bank')).toMatchObject({
      timeout: 4 * 2000 + 100 + 200 + 400,
      retry: { attempts: 4, attemptTimeout: 2000, delay: 100, maxDelay: 400 },
    });
  });

  it('repeats a GET and never a POST', async () => {
    const methods: unknown[] = [];
    const { url } = await startStub((request, response) => {
      methods.push(request.method);
      response.writeHead(500).end();
    });
    @ResilientClient({ name: 'shop', url })
    class Shop {
      @Get()
      list(): Promise<void> {
        return remote();
      }

      @Post()
      order(): Promise<void> {
        return remote();
      }
    }
    const twice = { maxAttempts: 2, waitDuration: 0 };
    const { options } = convert({ 'resilience4j.retry.instances': { list: twice, order: twice } });
    const { app } = await startContext({ options, providers: [Shop], realTime: true });
    await expect(app.get(Shop).order()).rejects.toThrow('500');
    await expect(app.get(Shop).list()).rejects.toThrow('500');
    expect(methods).toEqual(['POST', 'GET', 'GET']);
  });
});

describe.each([
  'hystrix.command.bank.execution.isolation.thread.interruptOnTimeout',
  'resilience4j.timelimiter.instances.bank.cancelRunningFuture',
])('%s', (key) => {
  it('can turn interruptOnTimeout off, but not on', () => {
    expect(convert({ [key]: false }).options.commands?.bank).toMatchObject({
      interruptOnTimeout: false,
    });
    const { options, warnings } = convert({ [key]: true });
    expect(options.commands?.bank?.interruptOnTimeout).toBeUndefined();
    expect(warnings).toEqual([expect.stringContaining('could lose a write')]);
  });
});

describe('what is not carried over exactly', () => {
  it.each([
    ['circuitbreaker', { ...TIME_BASED, ignoreExceptions: ['a.B', 'a.C'] }, 'set ignoreErrors'],
    ['circuitbreaker', { ...TIME_BASED, failureRateTreshold: 5 }, 'mean "failureRateThreshold"?'],
    [
      'circuitbreaker',
      { ...TIME_BASED, permittedNumberOfCallsInHalfOpenState: 3 },
      'one failed trial',
    ],
    ['circuitbreaker', { ...TIME_BASED, initialState: 'open' }, 'starts closed'],
    ['circuitbreaker', { ...TIME_BASED, allowHealthIndicatorToFail: true }, 'set critical'],
    ['retry', { waitDuration: 1, retryExceptions: 'java.io.IOException' }, 'retry.retryIf'],
    ['retry', { waitDuration: 1, enableExponentialBackoff: true }, 'doubles each time'],
    ['retry', { maxAttempts: 2, enableExponentialBackoff: true }, 'without the wait beside it'],
    ['retry', { waitDuration: '2s' }, 'bank (waits 4000 ms, timeout 1000 ms)'],
    ['ratelimiter', { limitForPeriod: 5 }, 'bank (waits 5000 ms, timeout 1000 ms)'],
    ['thread-pool-bulkhead', { coreThreadPoolSize: 1, maxThreadPoolSize: 2 }, 'queue to fill'],
    ['timer', { enabled: true }, 'has no effect here'],
  ])('%s with %j gives one warning', (family, settings, text) => {
    expect(instance(family, settings).warnings).toEqual([expect.stringContaining(text)]);
  });

  it.each(['instance.a.maxAttempts', 'configs.unused.maxAttempts', 'retryAspectOrder'])(
    'retry.%s gives one warning',
    (key) => {
      const { warnings } = convert({ [`resilience4j.retry.${key}`]: 2 });
      expect(warnings).toEqual([expect.stringContaining('has no effect')]);
    },
  );
});
