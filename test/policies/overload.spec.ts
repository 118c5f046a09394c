import type { PolicyOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { Pool, type PoolSpec } from '../bench/policies/pool-model.js';
import { logNormal, Traffic } from '../bench/policies/provider-model.js';
import { startContext } from '../support/app.js';
import { times } from './support.js';

const HUNG = 1e6;
const POOL: PoolSpec = { size: 10, latency: () => 50 };
const CAPACITY = 200;

type Serve = (signal: AbortSignal) => Promise<void>;

/** A command in front of a pool. `bypass` may answer a call without it. */
async function startTraffic(
  spec: PoolSpec,
  policy: PolicyOptions = {},
  bypass?: (chance: number) => number | undefined,
) {
  const { clock, resilience } = await startContext();
  const pool = new Pool(clock, spec);
  const serve: Serve = (signal) => {
    const time = bypass?.(clock.random());
    return time === undefined ? pool.serve(signal) : clock.sleep(time);
  };
  const traffic = new Traffic(clock, resilience, { serve }, policy);
  const measure = (seconds: number) => traffic.measure(seconds, (time) => clock.advance(time));
  const burst = (size: number) => times(size, () => void traffic.call());
  const command = () => resilience.command('provider');
  const counts = () => command().stats().counts;
  return { clock, pool, traffic, measure, burst, command, counts };
}

describe('a default command in front of a pool', () => {
  const pools = [
    [1, 50],
    [2, 200],
    [5, 100],
    [10, 50],
    [10, 300],
    [20, 400],
  ] as const;
  const kinds = [undefined, 'remote', 'abortable'] as const;
  const cases = pools.flatMap(([size, latency], row) =>
    [1.5, 2, 3].map((load, column) => ({ size, latency, load, kind: kinds[(row + column) % 3] })),
  );

  it.each(cases)(
    'keeps $size connections of $latency ms busy at $load times their capacity ($kind)',
    async ({ size, latency, load, kind }) => {
      const { traffic, measure, counts } = await startTraffic({
        size,
        kind,
        latency: logNormal(latency, 0.1),
      });
      const capacity = (size * 1000) / latency;
      traffic.offer(capacity * load);
      await measure(7);
      expect((await measure(3)).answered).toBeGreaterThan(capacity * 0.85);
      expect(counts().shortCircuited).toBe(0);
    },
  );

  it.each([2, 3])('nears its capacity from a cold start, offered %i times that', async (load) => {
    const { traffic, measure } = await startTraffic(POOL);
    traffic.offer(CAPACITY * load);
    expect((await measure(10)).answered).toBeGreaterThan(CAPACITY * 0.85);
  });

  it.each([
    ['a short timeout', { timeout: 250 }],
    ['no queue', { bulkhead: { maxQueue: 0 } }],
    ['retries', { retry: true }],
    ['a circuit that opens on two failures', { circuitBreaker: { consecutiveFailures: 2 } }],
  ])('does so with %s', async (_, policy) => {
    const { traffic, measure, counts } = await startTraffic(POOL, policy);
    traffic.offer(CAPACITY * 2);
    await measure(4);
    expect((await measure(2)).answered).toBeGreaterThan(CAPACITY * 0.9);
    expect(counts().shortCircuited).toBe(0);
  });

  it('stays closed through a burst whose backlog takes many timeouts to clear', async () => {
    const { burst, clock, command, counts, traffic, measure } = await startTraffic({
      size: 2,
      latency: () => 100,
    });
    burst(250);
    await clock.advance('1s');
    expect(counts().timeout).toBeGreaterThan(200);
    traffic.offer(10);
    await measure(16);
    expect(await measure(3)).toMatchObject({ refused: 0, timedOut: 0 });
    expect(command().stats().counts.shortCircuited).toBe(0);
  });

  it.each([
    ['half of the calls come from a cache', 0.5, 1],
    ['a twentieth of the calls hang', 0.05, HUNG],
  ])('keeps it busy when %s', async (_, share, time) => {
    const { traffic, measure, counts } = await startTraffic(POOL, {}, (chance) =>
      chance < share ? time : undefined,
    );
    traffic.offer((CAPACITY * 2) / (1 - share));
    await measure(4);
    const expected = time === HUNG ? CAPACITY : CAPACITY / (1 - share);
    expect((await measure(4)).answered).toBeGreaterThan(expected * 0.85);
    expect(counts().shortCircuited).toBe(0);
  });
});

describe('a lowered limit', () => {
  async function overloaded() {
    const started = await startTraffic(POOL);
    started.traffic.offer(CAPACITY * 2);
    await started.measure(5);
    expect(started.command().stats().active).toBeLessThan(100);
    return started;
  }

  it('falls further when the pool slows', async () => {
    const { pool, measure, counts } = await overloaded();
    pool.change({ latency: () => 250 });
    await measure(5);
    expect((await measure(4)).answered).toBeGreaterThan((CAPACITY / 5) * 0.8);
    expect(counts().shortCircuited).toBe(0);
  });

  it('rises when the dependency can take more, even at a higher latency', async () => {
    const { pool, measure } = await overloaded();
    pool.change({ size: Infinity, latency: () => 350 });
    await measure(6);
    expect(await measure(2)).toMatchObject({ refused: 0, timedOut: 0 });
  });

  it('holds back no burst after a quiet spell', async () => {
    const { pool, traffic, clock, burst, command } = await overloaded();
    traffic.stop();
    await clock.advance('4s');
    pool.change({ size: Infinity });
    burst(250);
    expect(command().stats()).toMatchObject({ active: 250, queued: 0 });
  });

  it('holds back no burst once the backlog of the last one has cleared', async () => {
    const { clock, burst, measure } = await startTraffic(POOL);
    burst(250);
    await clock.advance(1300);
    burst(150);
    expect(await measure(1)).toEqual({ answered: 150, refused: 0, timedOut: 0 });
  });

  it('lets the circuit open when the dependency hangs', async () => {
    const { pool, measure, command } = await overloaded();
    pool.change({ latency: () => HUNG });
    await measure(10);
    expect(command().state).not.toBe('closed');
  });
});

describe('timeouts that load did not cause', () => {
  it.each([
    ['hangs', () => HUNG, 4],
    ['is slow', () => 1500, 4],
    // Its few late answers look like a queue at first.
    ['is a little too slow', logNormal(1100, 0.08), 9],
  ])('open the circuit when the dependency %s', async (_, latency, seconds) => {
    const cold = await startTraffic({ size: Infinity, latency });
    cold.traffic.offer(50);
    await cold.measure(2);
    expect(cold.command().state).toBe('open');

    const warm = await startTraffic({ size: Infinity, latency: () => 50 });
    warm.traffic.offer(50);
    await warm.measure(2);
    warm.pool.change({ latency });
    await warm.measure(seconds);
    expect(warm.counts().shortCircuited).toBeGreaterThan(0);
  });

  it('open the circuit when it slows little by little, as a queue would', async () => {
    const { pool, clock, traffic, measure, counts } = await startTraffic(POOL);
    pool.change({ size: Infinity, latency: () => 50 + clock.now() / 5 });
    traffic.offer(50);
    await measure(14);
    expect(counts().shortCircuited).toBeGreaterThan(0);
  });

  it('open the circuit when most calls hang', async () => {
    const { traffic, measure, command } = await startTraffic({
      size: Infinity,
      latency: (random) => (random() < 0.8 ? HUNG : 50),
    });
    traffic.offer(50);
    await measure(3);
    expect(command().state).toBe('open');
  });

  it.each([
    ['a fifth of the calls hang', (random: () => number) => (random() < 0.2 ? HUNG : 400)],
    ['latency has a long tail', logNormal(300, 1)],
    ['latency is near the timeout', logNormal(900, 0.1)],
  ])('hold no call back when %s', async (_, latency) => {
    for (const rate of [5, 20, 60]) {
      const { traffic, measure, counts } = await startTraffic({ size: Infinity, latency });
      traffic.offer(rate);
      await measure(10);
      expect(counts().timeout).toBeGreaterThan(0);
      expect(counts().rejected).toBe(0);
    }
  });
});
