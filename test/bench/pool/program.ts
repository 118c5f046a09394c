import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ResilienceModule, ResilienceService } from 'nestjs-breakwater';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { programInput } from '../harness.js';
import { Traffic, type ModelClock } from '../policies/provider-model.js';

export interface Trial {
  connection: pg.PoolConfig;
  /** Calls offered, as a multiple of the pool's capacity. */
  load: number;
}

export interface Result {
  /** Queries a second with no command in front, and every connection busy. */
  capacity: number;
  /** Answers in time, as shares of the capacity: in the whole run, and in its second half. */
  whole: number;
  settled: number;
  shortCircuited: number;
}

const SIZE = 10;
const SECONDS = 20;

const { connection, load } = programInput<Trial>();
const pool = new pg.Pool({ ...connection, max: SIZE });
const serve = async () => {
  await pool.query('select pg_sleep(0.05)');
};
const queries = (count: number) => Promise.all(Array.from({ length: count }, serve));

await queries(SIZE);
const start = performance.now();
await queries(SIZE * 30);
const capacity = (SIZE * 30 * 1000) / (performance.now() - start);

const app = await NestFactory.createApplicationContext(ResilienceModule.forRoot(), {
  logger: false,
});
const resilience = app.get(ResilienceService);
const clock: ModelClock = {
  now: () => performance.now(),
  random: Math.random,
  setTimer(callback, delay) {
    const timer = setTimeout(callback, Math.max(0, delay));
    return { cancel: () => clearTimeout(timer) };
  },
};
const traffic = new Traffic(clock, resilience, { serve }, {});
const share = async () => (await traffic.measure(SECONDS / 2, sleep)).answered / capacity;

traffic.offer(capacity * load);
const first = await share();
const settled = await share();
const { shortCircuited } = resilience.command('provider').stats().counts;
process.send!({ capacity, whole: (first + settled) / 2, settled, shortCircuited } satisfies Result);
