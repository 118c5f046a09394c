import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  clientFor,
  expectSoon,
  keyOf,
  linesWith,
  redisProgram,
  startRedis,
  startReplica,
} from './support.js';

describe.skipIf(!redisProgram)("when Redis's clock steps back an hour", () => {
  /** Replicas whose script sees Redis's clock less the seconds in the key `behind`. */
  async function startFleet() {
    const redis = await startRedis();
    const join = () => {
      const client = clientFor(redis.port);
      const define = client.defineCommand.bind(client);
      client.defineCommand = (name, { lua, ...rest }) =>
        define(name, {
          ...rest,
          lua: lua.replace("call('TIME')", "$&; time[1] = time[1] - (call('GET', 'behind') or 0)"),
        });
      return startReplica(redis, { client });
    };
    const stored = async () => (await redis.admin.hvals(keyOf('overrides'))).join();
    return { join, stored, stepBack: () => redis.admin.set('behind', 3600) };
  }

  it.each(['before', 'after'])('changes that end %s the step stay ended', async (when) => {
    const { join, stored, stepBack } = await startFleet();
    const a = await join();
    a.command.force('closed');
    a.command.force('open', { for: 400 });
    await a.command.configure({ timeout: 70 }, { for: 400 }).delivery;
    if (when === 'after') await stepBack();
    await expectSoon(stored).not.toContain('until');
    await stepBack();

    for (const { command } of [await join(), a]) {
      expect(command).toMatchObject({ forced: undefined, options: { timeout: 1000 } });
    }
  });
});

describe.skipIf(!redisProgram)('a Redis user with an ACL', () => {
  const documented = /^ACL SETUSER (.+)$/m.exec(readFileSync('docs/fleet.md', 'utf8'))![1]!;

  async function startAs(...moreRules: string[]) {
    const redis = await startRedis();
    await redis.admin.call('ACL', 'SETUSER', ...documented.split(' '), ...moreRules);
    const client = clientFor(redis.port, { username: 'breakwater', password: 'password' });
    return { redis, ...(await startReplica(redis, { client, circuit: { shared: true } })) };
  }

  it('needs only the commands in the docs, which are all that the script has', async () => {
    const { command } = await startAs();
    expect(await command.force('open').delivery).toBe('stored');
    const script = readFileSync('lib/redis/script.ts', 'utf8');
    for (const [, name] of script.matchAll(/call\('(\w+)'/g)) {
      expect(documented.split(' ')).toContain(`+${name!.toLowerCase()}`);
    }
  });

  it.each(['TIME', 'HLEN'])('is told in the log that it lacks %s', async (name) => {
    const { logs } = await startAs(`-${name}`);
    expect(linesWith(logs, 'Redis is unavailable')).toEqual([
      expect.stringContaining(`the command was ${name}`),
    ]);
  });
});
