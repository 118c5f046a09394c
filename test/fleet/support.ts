import { Injectable } from '@nestjs/common';
import type { Cluster, Redis, RedisOptions } from 'ioredis';
import {
  Resilient,
  type CircuitBreakerOptions,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { redisFleet } from 'nestjs-breakwater/redis';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { connect, startRedisServer } from '../programs/fleet/redis-server.js';
import { startApp, startContext, type Platform } from '../support/app.js';
import { findProgram } from '../support/programs.js';

export const redisProgram = findProgram('redis-server');
export const KEY = 'stock';
export const keyOf = (part: string) => `breakwater:v1:{shop}:${part}`;

/** Long enough for a few exchanges with Redis, when a test must show that nothing happens. */
export const aFewExchanges = () => sleep(1200);

export const expectSoon = <T>(read: () => T) =>
  expect.poll(read, { timeout: 15_000, interval: 20 });

export async function startRedis(extraArguments?: string[]) {
  const redis = await startRedisServer(redisProgram!, extraArguments);
  onTestFinished(() => redis.close());
  return redis;
}

export function clientFor(port: number, options?: RedisOptions) {
  const client = connect(port, options);
  onTestFinished(() => client.disconnect());
  return client;
}

@Injectable()
export class Stock {
  isBroken = false;
  delay = 0;
  /** Calls that reached the dependency. */
  reached = 0;

  @Resilient({ key: KEY, group: 'inventory', fallback: () => 'fallback' })
  async check() {
    this.reached++;
    if (this.delay > 0) await sleep(this.delay);
    if (this.isBroken) throw new Error('down');
    return 'real';
  }

  @Resilient({ key: 'reserve', group: 'inventory' })
  async reserve() {}
}

export interface ReplicaSpec {
  client?: Redis | Cluster;
  name?: string;
  replica?: string;
  circuit?: CircuitBreakerOptions;
  options?: ResilienceModuleOptions;
}

/**
 * One application of the fleet "shop", on a connection of its own. Nest has one logger for the
 * process, so the `logs` of the replica that started last get every replica's lines.
 */
export async function startReplica({ port }: { port: number }, spec: ReplicaSpec = {}) {
  const { client = clientFor(port), name = 'shop', replica, circuit, options } = spec;
  const started = await startContext({
    realTime: true,
    providers: [Stock],
    options: {
      fleet: redisFleet({ client, name, replica }),
      commands: { [KEY]: { circuitBreaker: circuit } },
      ...options,
    },
  });
  const stock = started.app.get(Stock);
  const openings: string[] = [];
  started.resilience.events$.subscribe((event) => {
    if (event.type === 'state' && event.to === 'open') openings.push(event.reason);
  });
  return {
    ...started,
    /** Why its circuits opened. */
    openings,
    client,
    stock,
    command: started.resilience.command(KEY),
    async call(times = 1) {
      for (let made = 0; made < times; made++) await stock.check();
    },
    /** Cuts this replica alone off from Redis. Returns what lets it back. */
    async cutOff() {
      client.disconnect();
      await once(client, 'end');
      return () => client.connect();
    },
  };
}

export type Replica = Awaited<ReturnType<typeof startReplica>>;

export async function startReplicas(redis: { port: number }, count: number, spec?: ReplicaSpec) {
  const replicas: Replica[] = [];
  while (replicas.length < count) replicas.push(await startReplica(redis, spec));
  return replicas as [Replica, Replica, Replica, ...Replica[]];
}

export const linesWith = (logs: string[], text: string) =>
  logs.filter((line) => line.includes(text));

/** A replica that serves the dashboard and the streams. */
export async function startViewer(
  { port }: { port: number },
  platform: Platform = 'express',
  replica = 'viewer',
) {
  const fleet = redisFleet({ client: clientFor(port), name: 'shop', replica });
  const started = await startApp(platform, {
    realTime: true,
    providers: [Stock],
    options: { fleet, endpoints: { dashboard: true, stream: true } },
  });
  const get = async (path: string): Promise<any> =>
    (await fetch(`${started.url}/resilience/${path}`)).json();
  const replicaNames = async (): Promise<string[]> =>
    (await get('overview')).fleet.replicas.map(({ name }: { name: string }) => name).toSorted();
  return { ...started, get, replicaNames };
}
