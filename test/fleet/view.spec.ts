import { redisFleet } from 'nestjs-breakwater/redis';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import {
  aFewExchanges,
  clientFor,
  expectSoon,
  KEY,
  keyOf,
  redisProgram,
  startRedis,
  startReplica,
  startReplicas,
  startViewer,
  Stock,
} from './support.js';

async function firstTurbineEvent(url: string) {
  let text = '';
  const { body } = await fetch(`${url}/turbine.stream`);
  for await (const chunk of body!.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    const line = /^data: (.*"name":"stock".*)\n/m.exec(text);
    if (line) return JSON.parse(line[1]!);
  }
}

describe.skipIf(!redisProgram)('the fleet view', () => {
  it.each(PLATFORMS)(
    'adds up the replicas and merges their percentiles, on %s',
    async (platform) => {
      const redis = await startRedis();
      const viewer = await startViewer(redis, platform);
      const options = { commands: { [KEY]: { timeout: '20s', circuitBreaker: { window: '1m' } } } };
      const fast = await startReplica(redis, { replica: 'fast', options });
      const slow = await startReplica(redis, { replica: 'slow', options });
      await fast.call(90);
      Object.assign(slow.stock, { isBroken: true, delay: 500 });
      await Promise.all(Array.from({ length: 10 }, () => slow.call()));

      await expectSoon(viewer.replicaNames).toEqual(['fast', 'slow', 'viewer']);
      const { fleet, commands } = await viewer.get('overview');
      const { recent, latency } = commands.find(({ key }: { key: string }) => key === KEY);
      expect(fleet).toMatchObject({ name: 'shop', connected: true });
      expect(recent).toMatchObject({ success: 90, failure: 10 });
      // Averaging the two replicas' medians would give 250 or more.
      expect(latency.p50).toBeLessThan(200);
      expect(latency.p95).toBeGreaterThan(450);
      expect((await viewer.get(`command?key=${KEY}`)).replicas).toContainEqual({
        name: 'slow',
        row: expect.objectContaining({ recent: expect.objectContaining({ failure: 10 }) }),
      });
      await expectSoon(() => firstTurbineEvent(viewer.url)).toMatchObject({
        type: 'HystrixCommand',
        reportingHosts: 3,
        rollingCountSuccess: 90,
        rollingCountFailure: 10,
      });
    },
  );

  it('is whole at the first request to another replica, as behind a load balancer', async () => {
    const redis = await startRedis();
    const first = await startViewer(redis, 'express', 'first');
    const second = await startViewer(redis, 'express', 'second');
    await expectSoon(first.replicaNames).toEqual(['first', 'second']);
    await expectSoon(() => redis.admin.hlen(keyOf('snapshots'))).toBe(2);

    expect(await second.replicaNames()).toEqual(['first', 'second']);
  });

  it('is kept up by /turbine.stream alone', async () => {
    const redis = await startRedis();
    const viewer = await startViewer(redis);
    await startReplica(redis);
    await expectSoon(() => firstTurbineEvent(viewer.url)).toMatchObject({ reportingHosts: 2 });
  });

  it('drops a silent replica, and shows only its own while Redis is away', async () => {
    const redis = await startRedis();
    const viewer = await startViewer(redis);
    await startReplica(redis, { replica: 'stays' });
    const leaves = await startReplica(redis, { replica: 'leaves' });
    await expectSoon(viewer.replicaNames).toEqual(['leaves', 'stays', 'viewer']);

    await leaves.cutOff();
    await expectSoon(viewer.replicaNames).toEqual(['stays', 'viewer']);
    expect(await redis.admin.hlen(keyOf('snapshots'))).toBe(2);

    redis.freeze();
    await expectSoon(viewer.replicaNames).toEqual(['viewer']);
    expect((await viewer.get('overview')).fleet.connected).toBe(false);
    redis.thaw();
    await expectSoon(viewer.replicaNames).toEqual(['stays', 'viewer']);
  });

  it('tells apart replicas that share a name', async () => {
    const redis = await startRedis();
    const viewer = await startViewer(redis);
    await startReplicas(redis, 2, { replica: 'viewer' });
    await expectSoon(async () => new Set(await viewer.replicaNames()).size).toBe(3);
  });

  it('publishes nothing until someone watches', async () => {
    const redis = await startRedis();
    await startViewer(redis);
    await startReplica(redis);
    await aFewExchanges();
    expect(await redis.admin.keys('*')).toEqual([]);
  });

  it("takes the dashboard's actions to the fleet, and says when it cannot", async () => {
    const redis = await startRedis();
    const other = await startReplica(redis);
    const guards = [{ canActivate: () => true }];
    const fleet = redisFleet({ client: clientFor(redis.port), name: 'shop' });
    const { url } = await startApp('express', {
      realTime: true,
      providers: [Stock],
      options: { fleet, endpoints: { dashboard: true, admin: true, guards } },
    });
    const force = async (state: string) => {
      const reply = await fetch(`${url}/resilience/admin/force`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ key: KEY, state }),
      });
      return reply.json();
    };

    expect(await force('open')).toMatchObject({ delivery: 'stored' });
    await expectSoon(() => other.command.forced).toBe('open');
    redis.freeze();
    expect(await force('closed')).toMatchObject({ delivery: 'failed' });
  });
});
