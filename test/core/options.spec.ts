import { Injectable } from '@nestjs/common';
import { Resilient, ResilientDefaults } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { never, track } from './helpers.js';

@Injectable()
@ResilientDefaults({
  group: 'shop',
  timeout: 200,
  circuitBreaker: { window: '20s', openFor: 2, minimumCalls: 2, failureRate: 2 },
})
class Shop {
  @Resilient({ circuitBreaker: { openFor: 3, minimumCalls: 3, failureRate: 3 } })
  list(): Promise<void> {
    return never();
  }

  @Resilient({ timeout: undefined, circuitBreaker: false, retry: true })
  async search() {}
}

it('has the documented defaults', async () => {
  const { resilience } = await startContext();
  await resilience.run({ key: 'dep' }, () => {});
  expect(resilience.command('dep').options).toMatchObject({
    key: 'dep',
    group: 'dep',
    timeout: 1000,
    retry: false,
    hedge: false,
    cache: false,
    critical: false,
    circuitBreaker: { minimumCalls: 20, failureRate: 50, window: 10_000, openFor: 5000 },
    bulkhead: { maxConcurrent: 256, maxQueue: 1024, maxWait: 500, abandonAfter: 5000 },
  });
});

it('merges the layers field by field, strongest last', async () => {
  const { resilience } = await startContext({
    providers: [Shop],
    options: {
      defaults: { timeout: 100, circuitBreaker: { trialCalls: 7, window: 1 } },
      commands: { 'Shop.list': { circuitBreaker: { minimumCalls: 4, failureRate: 4 } } },
    },
  });
  resilience.command('Shop.list').configure({ circuitBreaker: { failureRate: 5 } });
  expect(resilience.command('Shop.list').options).toMatchObject({
    timeout: 200,
    circuitBreaker: { trialCalls: 7, window: 20_000, openFor: 3, minimumCalls: 4, failureRate: 5 },
  });
  expect(resilience.command('Shop.search').options).toMatchObject({
    timeout: 200,
    circuitBreaker: false,
  });
});

it('takes values for retry, hedge and cache from defaults, but not the decision', async () => {
  const defaults = { retry: { attempts: 5 }, hedge: { after: 5 }, cache: { ttl: 5 } };
  const { resilience } = await startContext({ providers: [Shop], options: { defaults } });
  expect(resilience.command('Shop.list').options).toMatchObject({
    retry: false,
    hedge: false,
    cache: false,
  });
  expect(resilience.command('Shop.search').options.retry).toMatchObject({ attempts: 5 });
});

it.each([
  ['250', 250],
  [' 250ms ', 250],
  ['1.5s', 1500],
  ['1m', 60_000],
  ['false', false],
])('reads the timeout %j', async (timeout, expected) => {
  const { resilience } = await startContext({
    providers: [Shop],
    options: { commands: { 'Shop.list': { timeout, bulkhead: { maxConcurrent: '12' } } } },
  });
  expect(resilience.command('Shop.list').options).toMatchObject({
    timeout: expected,
    bulkhead: { maxConcurrent: 12 },
  });
});

it('leaves running calls their options', async () => {
  const { app, resilience, clock } = await startContext({ providers: [Shop] });
  const before = track(app.get(Shop).list());
  resilience.command('Shop.list').configure({ timeout: 50 });
  const after = track(app.get(Shop).list());
  await clock.advance(50);
  expect([before.settled, after.settled]).toEqual([false, true]);
});

it('changes nothing when configure is refused', async () => {
  const { resilience } = await startContext({ providers: [Shop] });
  const command = resilience.command('Shop.list');
  expect(() => command.configure({ timeout: 5, bulkhead: { maxQueue: -1 } })).toThrow(
    /Shop.list configure\(\): bulkhead.maxQueue/,
  );
  expect(() => command.configure({ timeout: 5, rateLimit: {} })).toThrow(
    'rateLimit.limit is required',
  );
  expect(() => command.configure({ timeout: 5 }, { for: 'a while' })).toThrow(
    'for must be a duration',
  );
  expect(() => command.force('shut' as any)).toThrow('must be "open" or "closed"');
  expect(command.options.timeout).toBe(200);
});

it('undoes each override in its own time, or all at once', async () => {
  const { resilience, clock } = await startContext({
    providers: [Shop],
    options: { groups: { shop: { bulkhead: { maxConcurrent: 8 } } } },
  });
  const [command, sibling] = [resilience.command('Shop.list'), resilience.command('Shop.search')];
  command.configure({ timeout: 300, bulkhead: { maxConcurrent: 2 } });
  command.configure({ timeout: 400 }, { for: '1m' });
  command.force('open');
  expect([command.options.timeout, sibling.options.bulkhead]).toMatchObject([
    400,
    { maxConcurrent: 2 },
  ]);
  await clock.advance('1m');
  expect(command.options.timeout).toBe(300);
  command.clearOverrides();
  expect([command.options.timeout, command.forced, sibling.options.bulkhead]).toMatchObject([
    200,
    undefined,
    { maxConcurrent: 8 },
  ]);
});
