import fc from 'fast-check';
import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { mergeHistograms, percentile } from '../../lib/engine/stats/histogram.js';
import { RollingHistogram } from '../../lib/engine/stats/rolling-histogram.js';
import { FleetView } from '../../lib/monitoring/snapshot/fleet-view.js';
import { mergeReplicas } from '../../lib/monitoring/snapshot/merge.js';
import { snapshotSchema } from '../../lib/monitoring/snapshot/snapshot.js';
import { Snapshots } from '../../lib/monitoring/snapshot/snapshots.js';
import { startContext } from '../support/app.js';
import { expectWithin5Percent, fail, joinFleet, trip } from './support.js';

async function start() {
  const started = await startContext();
  return { ...started, first: () => started.app.get(Snapshots).take().commands[0]! };
}

describe('a snapshot', () => {
  it('has five minutes of history, and a rate that does not depend on the moment', async () => {
    const { resilience, clock, first } = await start();
    await fail(resilience, { key: 'rates' }, 2);
    for (let tick = 1; tick <= 200; tick++) {
      await clock.advance(100);
      await resilience.run({ key: 'rates' }, () => 1);
      if (tick >= 100) expectWithin5Percent(first().rate, 10);
    }
    expect(first().history).toEqual({ success: [1, 50, 50, 50, 49], failure: [0, 0, 0, 0, 2] });

    await clock.advance('280s');
    expect(first().rate).toBe(0);
    expect(Object.keys(first().history)).toEqual(['success']);
    expect(first().history.success!.slice(-5)).toEqual([0, 1, 50, 50, 50]);
    await clock.advance('1d');
    expect(first()).toMatchObject({
      totals: { success: 200, failure: 2 },
      runningLatency: { count: 0 },
    });
    expect([first().history, first().recent]).toEqual([{}, {}]);
  });

  it('keeps the first cause of an outage through many failed trials', async () => {
    const { resilience, clock, first } = await start();
    await trip(resilience, { key: 'rates' });
    for (let trial = 0; trial < 30; trial++) {
      await clock.advance('5s');
      await fail(resilience, { key: 'rates' });
    }
    expect(first().changes).toMatchObject([
      { to: 'open', reason: 'a trial failed', age: 0 },
      { to: 'half-open', age: 0 },
      { from: 'closed', to: 'open', reason: '20 of 20 calls failed', age: 150_000 },
    ]);
  });

  it('tells time spent running from time spent waiting', async () => {
    const { resilience, clock, first } = await start();
    const options = { key: 'rates', bulkhead: { maxConcurrent: 1 } };
    for (let call = 0; call < 3; call++) void resilience.run(options, () => clock.sleep(100));
    await clock.advance(300);
    expect(first()).toMatchObject({
      runningLatency: { count: 3, sum: 300, max: 100 },
      totalLatency: { count: 3, sum: 600, min: 100, max: 300 },
    });
  });

  it('merges with those of replicas whose clocks differ', async () => {
    const [own, other] = [await start(), await start()];
    joinFleet(own.app, { 'pod-b': other.app });
    await own.resilience
      .run({ key: 'rates' }, () => Promise.reject(new TypeError()))
      .catch(() => {});
    await own.clock.advance('3s');
    await other.clock.advance('7h');
    await trip(other.resilience, { key: 'rates' });
    await other.resilience.run({ key: 'only there' }, () => 1);
    await other.clock.advance('1s');

    const { commands, groups } = mergeReplicas(own.app.get(FleetView).read());
    expect([...commands.keys()]).toEqual(['rates', 'only there']);
    expect(commands.get('rates')!.whole).toMatchObject({
      state: 'open',
      recent: { failure: 21 },
      history: { failure: [21] },
      lastError: { name: 'UpstreamDown', age: 1000 },
    });
    expect(groups.get('rates')!.whole.limit).toBe(512);
  });
});

describe('merged instances', () => {
  it('take the worst state and weigh figures by traffic, beside a replica of release 0.1', () => {
    const replica = (instance: object) => ({
      replica: '',
      snapshot: v.parse(snapshotSchema, {
        commands: [],
        groups: [],
        services: [
          {
            name: 'bank',
            instances: [{ url: 'a', inFlight: 1, ejected: 0, ejectedFor: 0, ...instance }],
          },
        ],
      }),
    });
    const { services } = mergeReplicas([
      replica({}),
      replica({ state: 'healthy', rate: 30, errorShare: 0, latency: 10 }),
      replica({ state: 'failing', lastFailure: '503', rate: 10, errorShare: 1 }),
    ]);
    expect(services[0]!.instances).toMatchObject([
      {
        state: 'failing',
        lastFailure: '503',
        inFlight: 3,
        rate: 40,
        errorShare: 0.25,
        latency: 10,
      },
    ]);
  });
});

describe('merged histograms', () => {
  it('give percentiles within 5% of the exact ones, however the samples were spread', () => {
    const millis = fc.integer({ min: -40, max: 170 }).map((step) => 1.07 ** step);
    const replicas = fc.array(fc.array(millis, { minLength: 1, maxLength: 200 }), {
      minLength: 1,
      maxLength: 5,
    });
    fc.assert(
      fc.property(replicas, fc.integer({ min: 1, max: 100 }), (samples, percent) => {
        const histograms = samples.map((own) => {
          const histogram = new RollingHistogram();
          own.forEach((ms, index) => histogram.record(ms, index * 250));
          return histogram.read(50_000);
        });
        const sorted = samples.flat().sort((a, b) => a - b);
        const exact = sorted[Math.ceil((sorted.length * percent) / 100) - 1]!;
        expectWithin5Percent(percentile(mergeHistograms(histograms), percent), exact);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
