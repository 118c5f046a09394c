import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startProgram } from '../bench/harness.js';
import type { ReplicaInput, ReplicaStatus } from '../programs/fleet/replica.js';
import { startStub } from '../support/stub.js';
import { aFewExchanges, expectSoon, linesWith, redisProgram, startRedis } from './support.js';

const PROGRAM = new URL('../../build/test/programs/fleet/replica.js', import.meta.url);

async function startProcess(input: ReplicaInput) {
  const { child, stop } = await startProgram(PROGRAM, input);
  onTestFinished(stop);
  const tell = async (order: string) => {
    child.send(order);
    return (await once(child, 'message'))[0] as ReplicaStatus;
  };
  return { tell, kill: stop };
}

async function startFleet() {
  const redis = await startRedis();
  /** What the dependency does to each replica's requests. */
  const faults = new Map<string, 'fail' | 'hang'>();
  const hung: string[] = [];
  const { url } = await startStub((request, response) => {
    const replica = request.url!.slice(1);
    if (faults.get(replica) === 'hang') hung.push(replica);
    else response.writeHead(faults.has(replica) ? 500 : 200).end();
  });
  const replicas = new Map(
    await Promise.all(
      ['a', 'b', 'c'].map(async (replica) => {
        const started = await startProcess({ redisPort: redis.port, replica, dependency: url });
        return [replica, started] as const;
      }),
    ),
  );
  const statuses = () => Promise.all([...replicas.values()].map(({ tell }) => tell('status')));
  const each = async <T>(read: (status: ReplicaStatus) => T) => (await statuses()).map(read);
  return { redis, replicas, faults, hung, each, states: () => each(({ state }) => state) };
}

describe.skipIf(!redisProgram)('replicas in separate processes', { timeout: 90_000 }, () => {
  it('fail and delay no call while Redis is frozen, killed, restarted and flushed', async () => {
    const { redis, replicas, each, states } = await startFleet();
    const isDown = ({ logs }: ReplicaStatus) =>
      linesWith(logs, 'carries on alone').length > linesWith(logs, 'answers again').length;
    const expectCallsToGoOn = async (down: boolean) => {
      await expectSoon(() => each(isDown)).toEqual([down, down, down]);
      const before = await each(({ real }) => real);
      await expectSoon(async () =>
        (await each(({ real }) => real)).every((real, index) => real > before[index]! + 10),
      ).toBe(true);
    };

    redis.freeze();
    await expectCallsToGoOn(true);
    redis.thaw();
    await expectCallsToGoOn(false);
    await redis.kill();
    await expectCallsToGoOn(true);
    await redis.start();
    await expectCallsToGoOn(false);
    await redis.admin.flushall();
    await expectCallsToGoOn(false);

    expect(await each(({ fallbacks, delayed }) => fallbacks + delayed)).toEqual([0, 0, 0]);
    await replicas.get('a')!.tell('force');
    await expectSoon(states).toEqual(['open', 'open', 'open']);
  });

  it('stay closed when one alone loses its dependency', async () => {
    const { faults, each, states } = await startFleet();
    faults.set('a', 'fail');
    await expectSoon(states).toEqual(['open', 'closed', 'closed']);
    await aFewExchanges();

    expect((await each(({ fallbacks }) => fallbacks)).slice(1)).toEqual([0, 0]);
  });

  it('recover when the replica that runs the trial is killed', async () => {
    const { replicas, faults, hung, each, states } = await startFleet();
    for (const name of replicas.keys()) faults.set(name, 'fail');
    await expectSoon(states).toEqual(['open', 'open', 'open']);
    await aFewExchanges();
    for (const name of replicas.keys()) faults.set(name, 'hang');
    await expectSoon(() => hung).toHaveLength(1);
    await aFewExchanges();
    expect(hung).toHaveLength(1);

    await replicas.get(hung[0]!)!.kill();
    replicas.delete(hung[0]!);
    faults.clear();
    await expectSoon(states).toEqual(['closed', 'closed']);
    const followed = await each(({ logs }) => linesWith(logs, 'the fleet recovered').length);
    expect(followed.toSorted((x, y) => x - y)).toEqual([0, 1]);
  });
});
