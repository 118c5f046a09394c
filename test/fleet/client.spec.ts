import { Cluster, type RedisOptions } from 'ioredis';
import { redisFleet } from 'nestjs-breakwater/redis';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import {
  aFewExchanges,
  clientFor,
  expectSoon,
  KEY,
  linesWith,
  redisProgram,
  startRedis,
  startReplica,
  startReplicas,
  Stock,
  type Replica,
} from './support.js';

const circuit = { shared: true, minimumCalls: 6, openFor: '1h' };

async function expectSharing(a: Replica, b: Replica) {
  for (const replica of [a, b]) {
    replica.stock.isBroken = true;
    await replica.call(3);
  }
  a.command.configure({ timeout: 70 });
  await expectSoon(() => [b.command.state, b.command.options.timeout]).toEqual(['open', 70]);
}

describe('the fleet option', () => {
  it('stops the boot with all its mistakes, and quotes no URL', async () => {
    const fleet = redisFleet({ client: 'redis://:secret@example.test', nmae: 'shop' } as never);
    const error = await startContext({ options: { fleet } }).catch((thrown) => thrown);

    expect(error.message).toMatch(/client must be an ioredis client/);
    expect(error.message).toMatch(/nmae is not an option.*name/);
    expect(error.message).toMatch(/name is required/);
    expect(error.message).not.toContain('secret');
  });

  it('must come from redisFleet', async () => {
    await expect(startContext({ options: { fleet: { name: 'shop' } as never } })).rejects.toThrow(
      'fleet: must be what redisFleet({ client, name }) returns',
    );
  });

  it('does not hold up a boot on a manual clock when Redis is away', async () => {
    const fleet = redisFleet({ client: clientFor(await freePort()), name: 'shop' });
    const { app } = await startContext({ providers: [Stock], options: { fleet } });
    expect(await app.get(Stock).check()).toBe('real');
  });
});

describe.skipIf(!redisProgram)("the user's client", () => {
  it.each<RedisOptions>([
    { lazyConnect: true },
    { enableOfflineQueue: false },
    { enableAutoPipelining: true, stringNumbers: true },
    { protocol: 2, db: 3 },
  ])('works with %o', async (options) => {
    const redis = await startRedis();
    const start = () => startReplica(redis, { circuit, client: clientFor(redis.port, options) });
    await expectSharing(await start(), await start());
  });

  it('keeps every key under its keyPrefix', async () => {
    const redis = await startRedis();
    const client = clientFor(redis.port, { keyPrefix: 'app:' });
    const [a, b] = await startReplicas(redis, 2, { circuit, client });
    await expectSharing(a, b);

    expect((await redis.admin.keys('*')).toSorted()).toEqual([
      'app:breakwater:v1:{shop}:circuits',
      'app:breakwater:v1:{shop}:counts',
      'app:breakwater:v1:{shop}:overrides',
    ]);
  });

  it('is left as it was, and hears nothing more, after the app closes', async () => {
    const redis = await startRedis();
    const client = clientFor(redis.port);
    await client.ping();
    const listeners = client.listenerCount('ready');
    const { app } = await startReplica(redis, { circuit, client });
    await app.close();

    const sent = vi.spyOn(client, 'sendCommand');
    await aFewExchanges();
    expect(sent).not.toHaveBeenCalled();
    expect(client.listenerCount('ready')).toBe(listeners);
    expect(await client.set('mine', 1)).toBe('OK');
  });

  it('can quit after the app closes, although Redis is down', async () => {
    const client = clientFor(await freePort(), { maxRetriesPerRequest: null });
    const { app } = await startReplica({ port: 0 }, { client });
    await app.close();
    expect(await client.quit()).toBe('OK');
  });

  it('is waited for at boot, although it has no offline queue', async () => {
    const redis = await startRedis();
    await (await startReplica(redis)).command.force('open').delivery;
    const client = clientFor(redis.port, { enableOfflineQueue: false, lazyConnect: true });
    const { command, logs } = await startReplica(redis, { client });
    expect([command.forced, linesWith(logs, 'unavailable')]).toEqual(['open', []]);
  });

  it('holds one command at most while Redis is frozen, which is logged once', async () => {
    const redis = await startRedis();
    const { client, command, logs, app } = await startReplica(redis, { circuit });
    redis.freeze();
    const sent = vi.spyOn(client, 'sendCommand');
    const receipts = Array.from({ length: 1000 }, (_, n) => command.configure({ timeout: n + 1 }));
    expect(await receipts.at(-1)!.delivery).toBe('failed');
    await aFewExchanges();

    expect(sent.mock.calls.length).toBeLessThanOrEqual(1);
    expect(linesWith(logs, 'Redis is unavailable (no answer')).toHaveLength(1);
    await app.close();
  });

  it('is not taken for down when the event loop stalls', async () => {
    const redis = await startRedis();
    const { command, logs } = await startReplica(redis);
    command.force('open');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
    await aFewExchanges();
    expect(linesWith(logs, 'unavailable')).toEqual([]);
  });

  it('stores changes on a manual clock that nobody advances', async () => {
    const fleet = redisFleet({ client: clientFor((await startRedis()).port), name: 'shop' });
    const { resilience } = await startContext({ providers: [Stock], options: { fleet } });
    const receipts = [resilience.command(KEY).force('open'), resilience.command(KEY).reset()];
    expect(await Promise.all(receipts.map(({ delivery }) => delivery))).toEqual([
      'stored',
      'stored',
    ]);
  });

  it('may come back late with a change, which never outranks a newer one', async () => {
    const redis = await startRedis();
    const client = clientFor(redis.port, { retryStrategy: () => 4000 });
    const a = await startReplica(redis, { client });
    const b = await startReplica(redis);
    await expectSoon(() => client.status).toBe('ready');
    client.disconnect(true);
    expect(await a.command.force('open').delivery).toBe('failed');
    await b.command.force('closed').delivery;

    await expectSoon(() => a.command.forced).toBe('closed');
    await aFewExchanges();
    expect([b.command.forced, b.openings]).toEqual(['closed', []]);
  });

  it('comes back although it forgets the commands of a broken connection', async () => {
    const redis = await startRedis();
    const client = clientFor(redis.port, { autoResendUnfulfilledCommands: false });
    const a = await startReplica(redis, { client });
    redis.freeze();
    await sleep(600);
    await redis.kill();
    await redis.start();

    (await startReplica(redis)).command.force('open');
    await expectSoon(() => a.command.forced).toBe('open');
  });

  it('may be down at boot: changes made meanwhile keep their time and lifetime', async () => {
    const redis = await startRedis();
    const early = await startReplica(redis);
    await early.command.configure({ timeout: 10, maxConcurrentFallbacks: 1 }).delivery;
    await redis.kill();
    const late = await startReplica(redis);
    await late.command.configure({ timeout: 20, maxConcurrentFallbacks: 2 }, { for: '1h' })
      .delivery;
    early.command.configure({ timeout: 30 });
    await redis.start();

    for (const { command } of [early, late]) {
      await expectSoon(() => command.options).toMatchObject({
        timeout: 30,
        maxConcurrentFallbacks: 2,
      });
    }
  });

  it('reports a Redis that refuses writes, and stores the change once it accepts them', async () => {
    const redis = await startRedis();
    const [a, b] = await startReplicas(redis, 2);
    await redis.admin.config('SET', 'maxmemory', 1);
    expect(await a.command.force('open').delivery).toBe('failed');
    expect(linesWith(b.logs, 'Redis is unavailable (OOM')).toHaveLength(1);

    await redis.admin.config('SET', 'maxmemory', 0);
    await expectSoon(() => b.command.forced).toBe('open');
  });

  it('may be a Cluster, whatever the name holds', { timeout: 60_000 }, async () => {
    const startNode = async () => {
      const busPort = await freePort();
      const node = await startRedis(['--cluster-enabled', 'yes', '--cluster-port', `${busPort}`]);
      return { ...node, busPort };
    };
    const nodes = [await startNode(), await startNode(), await startNode()];
    for (const [index, { admin }] of nodes.entries()) {
      const [first, last] = [index * 5462, Math.min(16_383, index * 5462 + 5461)];
      await admin.call('CLUSTER', 'ADDSLOTSRANGE', first, last);
      for (const { port, busPort } of nodes.slice(0, index)) {
        await admin.call('CLUSTER', 'MEET', '127.0.0.1', port, busPort);
      }
    }
    for (const { admin } of nodes)
      await expectSoon(() => admin.cluster('INFO')).toContain('state:ok');

    const [seed] = nodes;
    const start = (name: string) => {
      const client = new Cluster([{ host: '127.0.0.1', port: seed!.port }], {
        lazyConnect: true,
        scaleReads: 'all',
        keyPrefix: 'app:',
      });
      onTestFinished(() => client.disconnect());
      return startReplica(seed!, { client, name, circuit });
    };
    for (const name of ['shop', '}{} ünï:*', 'billing']) {
      const [a, b] = [await start(name), await start(name)];
      await expectSharing(a, b);
      expect(await b.resilience.command(KEY).clearOverrides().delivery).toBe('stored');
      expect(linesWith(b.logs, 'unavailable')).toEqual([]);
    }
  });
});
