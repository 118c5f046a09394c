// The literals here are version 1 of the stored format. Every later release must pass unchanged.
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { RedisServer } from '../programs/fleet/redis-server.js';
import {
  aFewExchanges,
  expectSoon,
  linesWith,
  redisProgram,
  startRedis,
  startReplica,
  startReplicas,
  startViewer,
} from './support.js';

const OVERRIDES = 'breakwater:v1:{shop}:overrides';
const CIRCUITS = 'breakwater:v1:{shop}:circuits';
const COUNTS = 'breakwater:v1:{shop}:counts';
const TRIALS = 'breakwater:v1:{shop}:trials';
const SNAPSHOTS = 'breakwater:v1:{shop}:snapshots';

const SNAPSHOT = `{
  "commands": [{
    "key": "rates", "group": "rates", "state": "closed", "reconfigured": false, "rate": 0.7,
    "window": 10000, "recent": {"success": 7}, "totals": {"success": 70}, "history": {"success": [3, 4]},
    "active": 0, "peak": 1, "overdue": 0, "queued": 0,
    "runningLatency": {"count": 0, "sum": 0, "min": 0, "max": 0, "buckets": []},
    "changes": [], "settings": {"timeout": 1000, "bulkhead": true, "cache": false, "critical": false}
  }],
  "groups": [{
    "name": "rates", "active": 0, "peak": 1, "slotsTaken": 0, "queued": 0, "limit": 256,
    "maxConcurrent": 256, "maxQueue": 1024, "adaptive": false
  }],
  "services": [{"name": "rates", "instances": [{"url": "http://127.0.0.1:1", "inFlight": 0, "ejected": 0, "ejectedFor": 0}]}]
}`;

const circuit = { shared: true, minimumCalls: 10, openFor: '1h' };

/** Writes entries again and again, as live replicas do, with the present time for `NOW`. */
function keepWriting({ admin }: RedisServer, key: string, entries: Record<string, string>) {
  const timer = setInterval(() => {
    for (const [field, text] of Object.entries(entries)) {
      admin.hset(key, field, text.replace(':NOW', `:${Date.now()}`)).catch(() => {});
    }
  }, 100);
  onTestFinished(() => clearInterval(timer));
}

describe.skipIf(!redisProgram)('the stored format', () => {
  it('reads version 1 overrides', async () => {
    const redis = await startRedis();
    await redis.admin.hset(OVERRIDES, {
      '#revision': '1700000000.123456',
      a: '{"v":1,"at":1700000000000,"by":"old","key":"stock","kind":"configure","options":{"critical":true}}',
      b: '{"v":1,"at":1700000001000,"by":"old","key":"stock","kind":"clear"}',
      c: '{"v":1,"at":1700000002000,"by":"old","key":"stock","kind":"force","state":"open","until":4102444800000}',
      d: '{"v":1,"at":1700000003000,"by":"old","key":"stock","kind":"configure","options":{"timeout":250,"circuitBreaker":{"openFor":9000}},"later":"field"}',
      e: '{"v":1,"at":1700000004000,"by":"old","key":"stock","kind":"configure","options":{"timeout":5},"until":1700000005000}',
      f: '{"v":1,"at":1700000005000,"by":"old","key":"reserve","kind":"force","state":"open"}',
      g: '{"v":1,"at":1700000006000,"by":"old","key":"reserve","kind":"force"}',
      h: '{"v":1,"at":1700000007000,"by":"old","key":"stock","kind":"reset","until":1700000012000}',
    });
    const nodeWarnings = vi.spyOn(process, 'emitWarning');
    const { command, resilience, logs } = await startReplica(redis);

    const kept = async () => (await redis.admin.hkeys(OVERRIDES)).toSorted();
    await expectSoon(kept).toEqual(['#revision', 'b', 'c', 'd', 'g']);
    expect(command.forced).toBe('open');
    expect(command.options).toMatchObject({
      timeout: 250,
      critical: false,
      circuitBreaker: { openFor: 9000 },
    });
    expect(resilience.command('reserve').forced).toBeUndefined();
    expect(linesWith(logs, 'skipped')).toEqual([]);
    expect(nodeWarnings).not.toHaveBeenCalled();
  });

  it('writes version 1 overrides', async () => {
    const redis = await startRedis();
    const { command } = await startReplica(redis, { replica: 'pod-a' });
    await command.configure({ timeout: '2s', retry: true }, { for: '1m' }).delivery;

    const { '#revision': _, ...entries } = await redis.admin.hgetall(OVERRIDES);
    const [entry] = Object.values(entries).map((text) => JSON.parse(text));
    expect(entry).toEqual({
      v: 1,
      at: expect.closeTo(Date.now(), -5),
      until: entry.at + 60_000,
      by: 'pod-a',
      key: 'stock',
      kind: 'configure',
      options: { timeout: 2000, retry: {} },
    });
  });

  it('opens on version 1 counts, past unreadable ones, and writes a version 1 circuit', async () => {
    const redis = await startRedis();
    const replica = await startReplica(redis, { circuit });
    keepWriting(redis, COUNTS, {
      old: '{"v":1,"at":NOW,"circuits":{"stock":{"seen":0,"calls":7,"failures":4,"minimumCalls":10,"failureRate":50}}}',
      newer:
        '{"v":2,"at":NOW,"circuits":{"stock":{"seen":0,"calls":999,"failures":0,"minimumCalls":10,"failureRate":50}}}',
      odd: '{"v":1,"at":NOW,"circuits":{"stock":{"seen":0,"calls":"many"}}}',
      broken: '{"v":1,',
    });
    replica.stock.isBroken = true;
    await replica.call(3);

    await expectSoon(() => replica.command.state).toBe('open');
    const stored = JSON.parse((await redis.admin.hget(CIRCUITS, 'stock'))!);
    expect(stored).toEqual({
      v: 1,
      at: stored.outage,
      outage: expect.closeTo(Date.now(), -5),
      state: 'open',
      failedTrials: 0,
    });
    expect(linesWith(replica.logs, 'counts are skipped')).toHaveLength(1);
  });

  it("follows a version 1 circuit, and waits for another replica's trial", async () => {
    const redis = await startRedis();
    const at = Date.now();
    const open = `{"v":1,"at":${at},"outage":1700000000000,"state":"open","failedTrials":2}`;
    await redis.admin.hset(CIRCUITS, 'stock', open);
    const turn = `{"v":1,"at":${at},"by":"old","seen":${at},"running":true,"ends":${at + 60_000}}`;
    await redis.admin.hset(TRIALS, 'stock', turn);
    const { command, stock } = await startReplica(redis, { circuit: { ...circuit, openFor: 500 } });
    await expectSoon(() => command.state).toBe('half-open');
    await stock.check();
    await aFewExchanges();
    expect(await stock.check()).toBe('fallback');

    await redis.admin.del(TRIALS);
    await expectSoon(() => stock.check()).toBe('real');
  });

  it('reads version 1 snapshots, past unreadable ones', async () => {
    const redis = await startRedis();
    const viewer = await startViewer(redis);
    keepWriting(redis, SNAPSHOTS, {
      a: `{"v":1,"at":NOW,"name":"old","gzip":"${gzipSync(SNAPSHOT).toString('base64')}"}`,
      b: '{"v":2,"at":NOW}',
      c: '{"v":1,"at":NOW,"name":"broken","gzip":"AAAA"}',
    });

    await expectSoon(viewer.replicaNames).toEqual(['old', 'viewer']);
    expect((await viewer.get('command?key=rates')).totals).toMatchObject({ success: 70 });
    await aFewExchanges();
    expect(linesWith(viewer.logs, 'snapshot is skipped')).toEqual([
      expect.stringContaining('from a newer release'),
      expect.stringContaining('malformed'),
    ]);
  });

  it.each([
    '{"v":1,"at":5,"outage":5,"state":"ajar","failedTrials":0}',
    '{"v":1,"at":-0.5,"outage":5,"state":"closed","failedTrials":0}',
    '{"v":0,"at":5,"outage":5,"state":"closed","failedTrials":0}',
  ])('opens over the malformed circuit %s', async (text) => {
    const redis = await startRedis();
    await redis.admin.hset(CIRCUITS, 'stock', text);
    const replicas = await startReplicas(redis, 2, { circuit });
    for (const replica of replicas) {
      replica.stock.isBroken = true;
      await replica.call(5);
    }
    await expectSoon(() => replicas[0].command.state).toBe('open');
  });

  it('deletes keys of the wrong type, with a warning, and loses no override', async () => {
    const redis = await startRedis();
    await redis.admin.set(COUNTS, 'text');
    const a = await startReplica(redis, { circuit });
    expect(await a.command.force('open').delivery).toBe('stored');
    await redis.admin.set(OVERRIDES, 'text');
    await expectSoon(() => linesWith(a.logs, 'did not hold a hash')).toEqual([
      expect.stringContaining(COUNTS),
      expect.stringContaining(OVERRIDES),
    ]);

    const b = await startReplica(redis);
    await expectSoon(() => b.command.forced).toBe('open');
  });

  it('skips malformed and newer entries with one warning each, and leaves them stored', async () => {
    const redis = await startRedis();
    const unreadable = {
      text: 'not json',
      list: '[]',
      newer: '{"v":2,"at":1,"by":"new","key":"stock","kind":"force","state":"open"}',
      kind: '{"v":1,"at":1,"by":"new","key":"stock","kind":"pause"}',
      option:
        '{"v":1,"at":1,"by":"new","key":"stock","kind":"configure","options":{"timeout":null}}',
    };
    await redis.admin.hset(OVERRIDES, unreadable);
    await redis.admin.hset(CIRCUITS, { stock: '{"v":2}', reserve: '7' });
    const { command, logs } = await startReplica(redis, { circuit });
    expect(await command.configure({ timeout: 70 }).delivery).toBe('stored');
    await aFewExchanges();

    expect([command.state, command.options.timeout]).toEqual(['closed', 70]);
    expect(linesWith(logs, 'is skipped')).toHaveLength(7);
    expect(linesWith(logs, 'from a newer release')).toHaveLength(2);
    expect(linesWith(logs, '"option" is skipped: timeout must be a duration')).toHaveLength(1);
    expect(await redis.admin.hgetall(OVERRIDES)).toMatchObject(unreadable);
  });
});
