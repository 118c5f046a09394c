import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startContext } from '../support/app.js';
import {
  aFewExchanges,
  expectSoon,
  KEY,
  keyOf,
  linesWith,
  redisProgram,
  startRedis,
  startReplica,
  startReplicas,
  Stock,
} from './support.js';

describe.skipIf(!redisProgram)('overrides in a fleet', () => {
  it('takes force, configure and clearOverrides to every replica, and to no other fleet', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    const stranger = await startReplica(redis, { name: 'shop-staging' });

    const receipt = a.command.force('open');
    expect(a.command.state).toBe('open');
    expect(await receipt.delivery).toBe('stored');
    a.command.configure({ timeout: '3s', circuitBreaker: { failureRate: 10 } });
    await expectSoon(() => b.command.options.timeout).toBe(3000);
    expect(b.command.options.circuitBreaker).toMatchObject({ failureRate: 10 });
    expect(await b.stock.check()).toBe('fallback');
    expect(await stranger.stock.check()).toBe('real');

    b.command.clearOverrides();
    await expectSoon(() => a.command.forced).toBeUndefined();
    expect(a.command.options.timeout).toBe(1000);
  });

  it('undoes one option everywhere, and gives release 0.1 the original value', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    a.command.force('open');
    a.command.configure({ timeout: '3s', maxConcurrentFallbacks: 9 });
    await expectSoon(() => b.command.options.timeout).toBe(3000);
    await b.command.undo('timeout').delivery;

    // A replica with another original goes back to its own.
    const c = await startReplica(redis, { options: { commands: { [KEY]: { timeout: 70 } } } });
    expect(c.command.options).toMatchObject({ timeout: 70, maxConcurrentFallbacks: 9 });
    await expectSoon(() => a.command).toMatchObject({ forced: 'open', options: { timeout: 1000 } });
    const stored = (await redis.admin.hvals(keyOf('overrides'))).join();
    expect(stored).toContain('"v":2,"kind":"undo","paths":["timeout"]');
    expect(stored).toContain('"v":1,"kind":"configure","options":{"timeout":1000},"standIn":true');
  });

  it('deletes a replaced change only once, since a replica that stores it again needs it', async () => {
    const redis = await startRedis();
    const a = await startReplica(redis);
    await a.command.configure({ timeout: 250, interruptOnTimeout: false }).delivery;
    const old =
      '{"v":1,"at":1,"by":"old","key":"stock","kind":"configure","options":{"timeout":5}}';
    const store = () => redis.admin.hset(keyOf('overrides'), { old, '#revision': Date.now() });
    const stored = () => redis.admin.hget(keyOf('overrides'), 'old');
    await store();
    await expectSoon(stored).toBeNull();
    await store();
    await aFewExchanges();
    expect([await stored(), a.command.options.timeout]).toEqual([old, 250]);
  });

  it('has overrides in force by the end of a later boot, and logs them', async () => {
    const redis = await startRedis();
    const a = await startReplica(redis, { replica: 'pod-a' });
    a.resilience.command('reserve').clearOverrides();
    a.command.force('open');
    await a.command.configure({ timeout: 250 }, { for: '1h' }).delivery;
    await a.app.close();

    const b = await startReplica(redis, { client: a.client });
    expect([b.command.forced, b.command.options.timeout]).toEqual(['open', 250]);
    expect(linesWith(b.logs, 'Fleet "shop"').toSorted()).toEqual([
      expect.stringMatching(/^warn .*stock.configure\({"timeout":250}\) from pod-a, for 3\d{3} s/),
      expect.stringMatching(/^warn .*an override is in force: stock.force\(open\) from pod-a/),
    ]);
  });

  it('applies an override to the very first run of a key', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    const rates = { key: 'rates', fallback: () => 'fallback' };
    await a.resilience.run(rates, () => 'real');
    a.resilience.command('rates').force('open');

    await expectSoon(() => linesWith(b.logs, 'rates.force(open)')).toHaveLength(1);
    expect(await b.resilience.run(rates, () => 'real')).toBe('fallback');
  });

  it('ends a change everywhere after its time, and brings back what it covered', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    a.command.force('closed');
    a.command.configure({ timeout: 300 });
    a.command.configure({ timeout: 900 }, { for: '3s' });
    a.command.force('open', { for: '3s' });
    await expectSoon(() => [b.command.forced, b.command.options.timeout]).toEqual(['open', 900]);

    await expectSoon(() => b.command.forced).toBeUndefined();
    const c = await startReplica(redis);
    for (const { command } of [a, b, c]) {
      await expectSoon(() => [command.forced, command.options.timeout]).toEqual([undefined, 300]);
    }
  });

  it("goes by Redis's clock, whatever the replicas' clocks say", async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    onTestFinished(() => void vi.useRealTimers());
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 86_400_000 });
    await a.command.force('closed').delivery;
    vi.setSystemTime(Date.now() - 2 * 86_400_000);
    await b.command.force('open', { for: '1m' }).delivery;
    vi.useRealTimers();

    await aFewExchanges();
    await expectSoon(() => [a.command.forced, b.command.forced]).toEqual(['open', 'open']);
  });

  it('lets a change made right after another was stored outrank it', async () => {
    const redis = await startRedis();
    const replicas = await startReplicas(redis, 3);
    const storedTimeouts = async () =>
      (await redis.admin.hvals(keyOf('overrides')))
        .filter((text) => text.startsWith('{'))
        .map((text) => JSON.parse(text))
        .toSorted((x, y) => x.at - y.at)
        .map((change) => change.options.timeout);
    for (let timeout = 1; timeout <= 60; timeout += 2) {
      await replicas[timeout % 3]!.command.configure({ timeout }).delivery;
      await replicas[(timeout + 1) % 3]!.command.configure({ timeout: timeout + 1 }).delivery;
      expect((await storedTimeouts()).at(-1)).toBe(timeout + 1);
    }
    await expectSoon(storedTimeouts).toEqual([60]);
  });

  it('keeps both of two changes made at once, and agrees on an option that both set', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    a.command.configure({ timeout: 200, circuitBreaker: { minimumCalls: 5 } });
    b.command.configure({ timeout: 400, circuitBreaker: { openFor: '9s' } });

    for (const { command } of [a, b]) {
      await expectSoon(() => command.options.circuitBreaker).toMatchObject({
        minimumCalls: 5,
        openFor: 9000,
      });
    }
    expect(a.command.options).toEqual(b.command.options);
  });

  it('gives a group the newest limit that any of its commands was given', async () => {
    const redis = await startRedis();
    const a = await startReplica(redis);
    for (const [key, maxConcurrent] of [
      [KEY, 5],
      ['reserve', 10],
      [KEY, 5],
    ] as const) {
      a.resilience.command(key).configure({ bulkhead: { maxConcurrent } });
    }
    await a.resilience.command('reserve').configure({ timeout: 50 }).delivery;

    const b = await startReplica(redis);
    await expectSoon(() => b.resilience.command('reserve').options.timeout).toBe(50);
    expect(a.command.options.bulkhead).toMatchObject({ maxConcurrent: 5 });
    expect(b.command.options.bulkhead).toMatchObject({ maxConcurrent: 5 });
  });

  it('refuses options that hold functions, and changes nothing', async () => {
    const a = await startReplica(await startRedis());
    const changes = { timeout: 5, retry: { retryIf: () => true }, ignoreErrors: [TypeError] };

    expect(() => a.command.configure(changes)).toThrow(
      /retry.retryIf holds a function[^]*ignoreErrors holds a function/,
    );
    expect(a.command.options.timeout).toBe(1000);
  });

  it('skips, with one warning, an override that is wrong on this replica', async () => {
    const redis = await startRedis();
    const a = await startReplica(redis);
    const b = await startReplica(redis, {
      options: { commands: { [KEY]: { idempotent: false } } },
    });
    a.command.configure({ retry: { attempts: 2 }, maxConcurrentFallbacks: 3 });
    await expectSoon(() => linesWith(b.logs, 'could send this write twice')).toHaveLength(1);
    a.command.configure({ timeout: 70 });

    await expectSoon(() => b.command.options.timeout).toBe(70);
    expect(b.command.options).toMatchObject({ retry: false, maxConcurrentFallbacks: false });
    expect(linesWith(b.logs, 'is skipped')).toHaveLength(1);
    expect(a.command.options.retry).toMatchObject({ attempts: 2 });
  });

  it('resets the circuit on every replica, once', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2, { circuit: { minimumCalls: 2, openFor: '1h' } });
    b.stock.isBroken = true;
    await b.call(2);
    expect(b.command.state).toBe('open');

    expect(await a.command.reset().delivery).toBe('stored');
    await expectSoon(() => b.command.state).toBe('closed');
    await b.call(2);
    a.command.configure({ timeout: 70 });
    await expectSoon(() => b.command.options.timeout).toBe(70);
    expect(b.command.state).toBe('open');
  });

  it('stores a change that is made just before the app closes', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    const { delivery } = a.command.force('open');
    await a.app.close();

    expect(await delivery).toBe('stored');
    await expectSoon(() => b.command.forced).toBe('open');
    expect(await a.command.force('closed').delivery).toBe('failed');
  });

  describe('when a replica is cut off', () => {
    it('catches up on its return, and delivers what it could not store', async () => {
      const redis = await startRedis();
      const [a, b] = await startReplicas(redis, 2);
      const reconnect = await b.cutOff();
      a.command.force('open');

      expect(await b.command.configure({ timeout: 70 }).delivery).toBe('failed');
      expect(linesWith(b.logs, 'could not be stored (stock.configure')).toHaveLength(1);
      expect([b.command.forced, b.command.options.timeout]).toEqual([undefined, 70]);

      await reconnect();
      await expectSoon(() => [b.command.forced, a.command.options.timeout]).toEqual(['open', 70]);
    });

    it('never puts its older change over a newer one', async () => {
      const redis = await startRedis();
      const [a, b] = await startReplicas(redis, 2);
      const reconnect = await b.cutOff();
      b.command.force('open');
      await sleep(1000);
      await a.command.force('closed').delivery;

      await reconnect();
      await expectSoon(() => b.command.forced).toBe('closed');
      await aFewExchanges();
      expect(a.command.forced).toBe('closed');
    });

    it('does not bring back a force that was cleared before Redis was flushed', async () => {
      const redis = await startRedis();
      const [a, b] = await startReplicas(redis, 2);
      a.command.force('open');
      await expectSoon(() => b.command.forced).toBe('open');
      const reconnectB = await b.cutOff();
      await a.command.clearOverrides().delivery;
      const reconnectA = await a.cutOff();
      await redis.admin.flushall();

      await reconnectB();
      await expectSoon(() => redis.admin.exists(keyOf('overrides'))).toBe(1);
      await reconnectA();
      await expectSoon(() => b.command.forced).toBeUndefined();
      expect(a.openings).toEqual(['forced']);
    });
  });

  describe('when Redis loses data', () => {
    it('keeps a force through a flush, and stores it again for later replicas', async () => {
      const redis = await startRedis();
      const a = await startReplica(redis);
      await a.command.force('open').delivery;
      await redis.admin.flushall();
      await redis.admin.script('FLUSH');

      const b = await startReplica(redis);
      await expectSoon(() => b.command.forced).toBe('open');
      expect([a.command.forced, a.openings]).toEqual(['open', ['forced']]);
    });

    it('does not bring back a cleared force from an old dump', async () => {
      const redis = await startRedis();
      const a = await startReplica(redis);
      await a.command.force('open').delivery;
      await redis.admin.save();
      await a.command.force(undefined).delivery;
      await redis.kill();
      await redis.start();

      const stored = async () => (await redis.admin.hvals(keyOf('overrides'))).join();
      await expectSoon(stored).not.toContain('open');
      expect(a.openings).toEqual(['forced']);
    });
  });
});

describe('overrides without a fleet', () => {
  it('stay local, and may hold functions', async () => {
    const a = await startContext({ providers: [Stock] });
    const b = await startContext({ providers: [Stock] });
    const isFailure = () => false;
    a.resilience.command(KEY).configure({ isFailure });

    expect(await a.resilience.command(KEY).force('open').delivery).toBe('local');
    expect(a.resilience.command(KEY).options.isFailure).toBe(isFailure);
    expect(b.resilience.command(KEY).state).toBe('closed');
  });

  it('give a group the newest limit, also when it repeats an older one', async () => {
    const { resilience } = await startContext({ providers: [Stock] });
    for (const [key, maxConcurrent] of [
      [KEY, 5],
      ['reserve', 10],
      [KEY, 5],
    ] as const) {
      resilience.command(key).configure({ bulkhead: { maxConcurrent } });
    }
    expect(resilience.command('reserve').options.bulkhead).toMatchObject({ maxConcurrent: 5 });
  });

  it('skip a change once another that it needed has ended', async () => {
    const { resilience, clock, logs } = await startContext({ providers: [Stock] });
    const command = resilience.command(KEY);
    command.configure({ cache: { keyBy: () => 'all' } }, { for: '1m' });
    command.configure({ cache: { ttl: '1h' } });
    await clock.advance('1m');

    expect(command.options.cache).toBe(false);
    expect(linesWith(logs, 'cache.keyBy is required')).toHaveLength(1);
  });
});
