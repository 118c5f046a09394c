import type { PolicyOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import {
  logNormal,
  Provider,
  Traffic,
  type ProviderSpec,
} from '../bench/policies/provider-model.js';
import { startContext } from '../support/app.js';
import { times } from './support.js';

const mixed = (random: () => number) => (random() < 0.8 ? 30 : 300);

async function startTraffic(spec: ProviderSpec, policy: PolicyOptions = {}) {
  const { clock, resilience } = await startContext();
  const provider = new Provider(clock, spec);
  const traffic = new Traffic(clock, resilience, provider, {
    bulkhead: { adaptive: true },
    ...policy,
  });
  const measure = (seconds: number) => traffic.measure(seconds, (time) => clock.advance(time));
  const burst = async (size: number) => {
    times(size, () => void traffic.call());
    return (await measure(1)).answered;
  };
  return {
    clock,
    provider,
    traffic,
    measure,
    burst,
    command: () => resilience.command('provider'),
  };
}

describe('an adaptive limit under overload', () => {
  it.each([
    ['shares its time', { capacity: 12, latency: logNormal(200, 0.15) }, 0.9],
    ['ignores aborts', { capacity: 16, latency: () => 250, ignoresAborts: true }, 0.8],
    ['thrashes', { capacity: 14, latency: logNormal(200, 0.1), contention: 1.7 }, 0.8],
  ])('keeps a provider that %s busy, also when its capacity halves', async (_, spec, share) => {
    const { provider, traffic, measure } = await startTraffic(spec);
    const capacity = (spec.capacity * 1000) / spec.latency(() => 0);
    traffic.offer(capacity * 3);
    await measure(8);
    expect((await measure(15)).answered).toBeGreaterThan(capacity * share);
    provider.change({ capacity: spec.capacity / 2 });
    await measure(8);
    expect((await measure(15)).answered).toBeGreaterThan((capacity / 2) * share);
  });

  it.each([
    ['from cold', 0, 1000],
    ['from cold, with a tight timeout', 0, 250],
    ['after light traffic', 5, 1000],
  ])('finds the capacity within a second %s, with the circuit closed', async (_, calm, timeout) => {
    const { provider, traffic, measure, command } = await startTraffic(
      { capacity: 10, latency: logNormal(50, 0.1), ignoresAborts: true },
      { timeout },
    );
    traffic.offer(50);
    await measure(calm);
    traffic.offer(600);
    expect((await measure(1)).answered).toBeGreaterThan(200 * 0.75);
    expect((await measure(2)).answered).toBeGreaterThan(200 * 0.9);
    provider.change({ capacity: 5 });
    expect((await measure(3)).answered).toBeGreaterThan(100 * 0.9);
    expect(command().stats().counts.shortCircuited).toBe(0);
  });

  it.each([5, 10, 20])(
    'keeps up with %i workers that fix each delay on arrival',
    async (capacity) => {
      const { clock, resilience } = await startContext();
      let running = 0;
      const serve = async () => {
        await clock.sleep(50 * Math.max(1, ++running / capacity));
        running--;
      };
      const traffic = new Traffic(
        clock,
        resilience,
        { serve },
        { timeout: 250, bulkhead: { adaptive: true } },
      );
      traffic.offer(capacity * 20 * 3);
      const { answered } = await traffic.measure(4, (time) => clock.advance(time));
      expect(answered).toBeGreaterThan(capacity * 20 * 0.9);
    },
  );

  it('falls to its floor when every call times out, and returns after the outage', async () => {
    const { provider, traffic, measure, command } = await startTraffic(
      { capacity: Infinity, latency: () => 150 },
      { circuitBreaker: false },
    );
    traffic.offer(100);
    await measure(2);
    provider.change({ latency: () => 1e6 });
    await measure(10);
    expect(command().stats().active).toBeLessThanOrEqual(2);
    provider.change({ latency: () => 150 });
    await measure(8);
    expect(await measure(2)).toMatchObject({ refused: 0, timedOut: 0 });
  });

  it('forgets a limit that has long been out of use', async () => {
    const { provider, traffic, measure, burst, clock } = await startTraffic(
      { capacity: Infinity, latency: () => 1e6 },
      { circuitBreaker: false },
    );
    traffic.offer(50);
    await measure(10);
    traffic.stop();
    provider.change({ latency: () => 600 });
    await clock.advance('1m');
    await burst(1);
    expect(await burst(200)).toBe(200);
  });
});

describe('an adaptive limit on a healthy dependency', () => {
  it.each([
    ['steady', () => 350],
    ['noisy', logNormal(150, 0.6)],
    ['mixed', mixed],
    ['sometimes hanging', (random: () => number) => (random() < 0.03 ? 1e6 : 200)],
  ])('refuses nothing when calls are %s', async (_, latency) => {
    const { traffic, measure } = await startTraffic({ capacity: Infinity, latency });
    traffic.offer(250);
    expect((await measure(20)).refused).toBe(0);
  });

  it('takes bursts, from cold and after thin traffic', async () => {
    const { burst } = await startTraffic({ capacity: Infinity, latency: logNormal(500, 0.1) });
    for (const size of [250, 250, ...times(30, () => 1), 250, 40, 250, 250])
      expect(await burst(size)).toBe(size);
  });

  it('takes a first burst after thin traffic', async () => {
    const { burst, traffic, clock } = await startTraffic({
      capacity: Infinity,
      latency: () => 600,
    });
    for (let call = 0; call < 30; call++) await burst(1);
    void traffic.call();
    await clock.advance(500);
    expect(await burst(250)).toBe(251);
  });

  it('accepts a step in latency that load did not cause', async () => {
    const { provider, traffic, measure } = await startTraffic({
      capacity: Infinity,
      latency: logNormal(60, 0.2),
    });
    traffic.offer(250);
    await measure(3);
    provider.change({ latency: logNormal(300, 0.2) });
    expect((await measure(10)).refused).toBeLessThan(250 * 0.02);
    expect((await measure(10)).refused).toBe(0);
  });

  it('is not misled by a stalled event loop', async () => {
    const { traffic, measure, clock } = await startTraffic({
      capacity: Infinity,
      latency: logNormal(200, 0.2),
    });
    traffic.offer(200);
    await measure(3);
    clock.stall(500);
    expect((await measure(5)).refused).toBe(0);
  });

  it('keeps to maxConcurrent, and follows it when it is raised', async () => {
    const { burst, command } = await startTraffic(
      { capacity: Infinity, latency: () => 600 },
      { bulkhead: { adaptive: true, maxConcurrent: 10, maxQueue: 0 } },
    );
    expect(await burst(50)).toBe(10);
    command().configure({ bulkhead: { maxConcurrent: 50 } });
    for (let round = 0; round < 6; round++) await burst(60);
    expect(await burst(60)).toBe(50);
  });
});
