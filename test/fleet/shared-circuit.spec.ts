import { Clock } from 'nestjs-breakwater/testing';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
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
  type Replica,
} from './support.js';

const SHARED = { shared: true, minimumCalls: 10, window: '1m', openFor: '1h' };

const states = (replicas: Replica[]) => replicas.map(({ command }) => command.state);
const reached = (replicas: Replica[]) =>
  replicas.reduce((sum, { stock }) => sum + stock.reached, 0);

async function fail(replica: Replica, times: number) {
  replica.stock.isBroken = true;
  await replica.call(times);
}

function keepCalling(replicas: Replica[]) {
  const timer = setInterval(() => replicas.forEach((replica) => void replica.call()), 10);
  onTestFinished(() => clearInterval(timer));
}

/** Moves the replicas' clocks on in two steps, with an exchange before and after each. */
async function passTime(replicas: Replica[], time: number) {
  for (let step = 0; step < 2; step++) {
    await sleep(450);
    for (const { app } of replicas) {
      const clock = app.get(Clock);
      const now = clock.now.bind(clock);
      clock.now = () => now() + time / 2;
    }
  }
  await sleep(450);
}

/** A fleet that has opened on its combined counts, with the dependency still down. */
async function openFleet(count: number, circuit: object = {}) {
  const redis = await startRedis();
  const replicas = await startReplicas(redis, count, { circuit: { ...SHARED, ...circuit } });
  for (const { stock } of replicas) stock.isBroken = true;
  await Promise.all([fail(replicas[0], 5), fail(replicas[1], 5)]);
  await expectSoon(() => states(replicas)).not.toContain('closed');
  for (const { stock } of replicas) stock.reached = 0;
  const stored = async () => JSON.parse((await redis.admin.hget(keyOf('circuits'), KEY))!);
  return { redis, replicas, stored };
}

describe.skipIf(!redisProgram)('a shared circuit', () => {
  it('opens on the combined counts, on idle and later replicas too', async () => {
    const { redis, replicas } = await openFleet(3);
    const late = await startReplica(redis, { circuit: SHARED });

    expect(await replicas[2].stock.check()).toBe('fallback');
    expect(replicas[2].stock.reached).toBe(0);
    expect(replicas[2].openings).toEqual(["too many of the fleet's calls failed"]);
    await expectSoon(() => late.command.state).toBe('open');
  });

  // Each replica's failures and successes. One more failure on the second replica tips each case.
  it.each([
    ['the fleet is short of minimumCalls', [5, 0], [4, 0], [0, 0]],
    ['the second replica has only two failures', [9, 0], [2, 0], [0, 0]],
    ['the second replica is below failureRate', [9, 0], [3, 4], [0, 0]],
    ['the fleet as a whole is below failureRate', [5, 0], [4, 0], [0, 10]],
  ])('stays closed while %s', async (_, ...counts) => {
    const replicas = await startReplicas(await startRedis(), 3, { circuit: SHARED });
    for (const [index, [, successes]] of counts.entries()) await replicas[index]!.call(successes);
    await aFewExchanges();
    for (const [index, [failures]] of counts.entries()) await fail(replicas[index]!, failures!);
    await aFewExchanges();
    expect(states(replicas)).toEqual(['closed', 'closed', 'closed']);

    await fail(replicas[1], 1);
    await expectSoon(() => states(replicas)).toEqual(['open', 'open', 'open']);
  });

  it('is not shared by default', async () => {
    const replicas = await startReplicas(await startRedis(), 3, { circuit: { openFor: '1h' } });
    await Promise.all([fail(replicas[0], 20), fail(replicas[1], 20)]);
    await aFewExchanges();
    expect(states(replicas)).toEqual(['open', 'open', 'closed']);
  });

  it('can be turned on while running, and works for a key that run makes', async () => {
    const replicas = await startReplicas(await startRedis(), 2);
    const key = '#rates/{eur} ü';
    const run = ({ resilience }: Replica) =>
      resilience.run({ key, fallback: () => 0 }, () => Promise.reject(new Error('down')));
    for (const replica of replicas) for (let call = 0; call < 5; call++) await run(replica);
    replicas[0].resilience.command(key).configure({ circuitBreaker: SHARED });

    for (const { resilience } of replicas) {
      await expectSoon(() => resilience.command(key).state).toBe('open');
    }
  });

  it('runs one trial for the whole fleet, however slow, and then closes everywhere', async () => {
    const { replicas } = await openFleet(5, { openFor: 300 });
    replicas[0].command.configure({ timeout: '20s' });
    for (const { stock, command } of replicas) {
      Object.assign(stock, { isBroken: false, delay: 3000 });
      await expectSoon(() => command.options.timeout).toBe(20_000);
    }
    keepCalling(replicas);
    await expectSoon(() => reached(replicas)).toBe(1);
    await passTime(replicas, 5500);
    expect(reached(replicas)).toBe(1);

    for (const { stock } of replicas) stock.delay = 0;
    await expectSoon(() => states(replicas)).toEqual(Array(5).fill('closed'));
  });

  it('runs one trial in each open period while the outage lasts', async () => {
    const { replicas, stored } = await openFleet(5, { openFor: 800 });
    keepCalling(replicas);
    await expectSoon(async () => (await stored()).failedTrials).toBeGreaterThanOrEqual(3);
    expect(reached(replicas)).toBeLessThanOrEqual((await stored()).failedTrials + 1);
  });

  it('has the turn ready when the open period ends, for exactly one replica', async () => {
    const { replicas } = await openFleet(3, { openFor: 3000 });
    await expectSoon(() => states(replicas)).not.toContain('open');
    await Promise.all(replicas.map((replica) => replica.call()));
    expect(reached(replicas)).toBe(1);
  });

  it('makes the first call of each period the trial on the only replica with calls', async () => {
    const { replicas } = await openFleet(3, { openFor: 4000 });
    const [, , busy] = replicas;
    for (const trials of [1, 2]) {
      await expectSoon(async () => {
        if (busy.command.state === 'open') await busy.call();
        return busy.command.state === 'half-open' || busy.stock.reached === trials;
      }).toBe(true);
      await busy.call();
      expect(busy.stock.reached).toBe(trials);
    }
  });

  it('keeps the turn still while few calls go round the replicas', async () => {
    const { replicas } = await openFleet(3, { openFor: 1000 });
    await expectSoon(() => states(replicas)).not.toContain('open');
    for (const index of [2, 0, 1, 2, 0, 1]) {
      await replicas[index]!.call();
      if (reached(replicas) > 0) break;
      await sleep(700);
    }
    expect(reached(replicas)).toBe(1);
  });

  it('is not held open by a busy replica that is broken, when the others have few calls', async () => {
    const { replicas, stored } = await openFleet(2, { openFor: 3000 });
    const [broken, quiet] = replicas;
    keepCalling([broken]);
    await expectSoon(async () => (await stored()).failedTrials).toBe(1);
    await expectSoon(() => quiet.command.state).toBe('open');
    quiet.stock.isBroken = false;
    await quiet.call();

    await expectSoon(() => quiet.command.state).toBe('half-open');
    expect(await quiet.stock.check()).toBe('real');
  });

  it('is not held open by one replica whose trials always fail', async () => {
    const { replicas, stored } = await openFleet(3, { openFor: 300 });
    const [broken, ...others] = replicas;
    keepCalling([broken]);
    await expectSoon(async () => (await stored()).failedTrials).toBeGreaterThan(0);
    for (const { stock } of others) stock.isBroken = false;
    keepCalling(others);

    await expectSoon(() => states(others)).toEqual(['closed', 'closed']);
    await aFewExchanges();
    expect(states(others)).toEqual(['closed', 'closed']);
  });

  it('is not reopened by counts from before it recovered', async () => {
    const { redis, replicas, stored } = await openFleet(3, { openFor: 300 });
    const [a, b, c] = replicas;
    const reconnect = await Promise.all([a.cutOff(), b.cutOff()]);
    c.stock.isBroken = false;
    keepCalling([c]);
    await expectSoon(async () => (await stored()).state).toBe('closed');
    const recovered = await stored();

    const [seconds] = await redis.admin.time();
    const counts = { seen: 0, calls: 9000, failures: 9000, minimumCalls: 10, failureRate: 50 };
    const late = JSON.stringify({
      v: 1,
      at: Number(seconds) * 1000 + 1000,
      circuits: { [KEY]: counts },
    });
    await redis.admin.hset(keyOf('counts'), { x: late, y: late });
    await redis.admin.hdel(keyOf('counts'), '#judged');
    await Promise.all(reconnect.map((back) => back()));
    await expectSoon(() => states(replicas)).toEqual(['closed', 'closed', 'closed']);
    await aFewExchanges();
    expect(await stored()).toEqual(recovered);
  });

  it('forgets the failures of replicas that missed the whole outage', async () => {
    const redis = await startRedis();
    const [a, b, ...absent] = await startReplicas(redis, 4, { circuit: SHARED });
    const reconnect = await Promise.all(absent.map((replica) => replica.cutOff()));
    await Promise.all([a, b, ...absent].map((replica) => fail(replica, 5)));
    await expectSoon(() => states([a, b])).toEqual(['open', 'open']);
    a.command.configure({ circuitBreaker: { openFor: 100 } });
    a.stock.isBroken = false;
    await expectSoon(() => a.stock.check()).toBe('real');
    await expectSoon(() => b.command.state).toBe('closed');

    await Promise.all(reconnect.map((back) => back()));
    await aFewExchanges();
    expect(states([a, b, ...absent])).toEqual(Array(4).fill('closed'));
  });

  it('recovers alone without Redis, and stays closed when Redis is back', async () => {
    const { redis, replicas, stored } = await openFleet(3, { openFor: 300 });
    redis.freeze();
    for (const { stock } of replicas) stock.isBroken = false;
    keepCalling(replicas);
    await expectSoon(() => states(replicas)).toEqual(['closed', 'closed', 'closed']);

    redis.thaw();
    await expectSoon(async () => (await stored()).state).toBe('closed');
    for (const { openings } of replicas) expect(openings).toHaveLength(1);
  });

  it('lets the first call after a quiet spell be the trial', async () => {
    const { replicas } = await openFleet(2, { openFor: 100 });
    await passTime(replicas, 5500);
    for (const { stock } of replicas) stock.isBroken = false;

    // Both, since one of them could be the trial merely by holding the turn.
    expect(await Promise.all(replicas.map(({ stock }) => stock.check()))).toEqual(['real', 'real']);
    expect(states(replicas)).toEqual(['closed', 'closed']);
  });

  it('is closed for the whole fleet by a reset, and can open again', async () => {
    const { replicas, stored } = await openFleet(3);
    replicas[2].command.reset();
    await expectSoon(async () => (await stored()).state).toBe('closed');
    await aFewExchanges();
    expect(states(replicas)).toEqual(['closed', 'closed', 'closed']);

    await Promise.all([fail(replicas[1], 5), fail(replicas[2], 5)]);
    await expectSoon(() => states(replicas)).toEqual(['open', 'open', 'open']);
  });

  it('does not open a replica that is forced closed', async () => {
    const { redis, stored } = await openFleet(2);
    const forced = await startReplica(redis, { circuit: { ...SHARED, force: 'closed' } });
    await aFewExchanges();

    expect(await forced.stock.check()).toBe('real');
    expect((await stored()).state).toBe('open');
  });

  it('says once that partitions are not shared', async () => {
    const commands = { [KEY]: { circuitBreaker: SHARED, partitionBy: () => 'tenant' } };
    const { logs } = await startReplica(await startRedis(), { options: { commands } });
    await aFewExchanges();
    expect(linesWith(logs, 'partitionBy are not shared')).toHaveLength(1);
  });
});
