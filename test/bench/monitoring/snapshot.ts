import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ResilienceService } from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { median, programInput } from '../harness.js';

export type Timings = Record<'snapshot' | 'dashboard' | 'stream', number>;

/** These are not exported, so they come from the same build by path. */
const internal = (path: string) =>
  import(new URL(`monitoring/${path}.js`, import.meta.resolve('nestjs-breakwater')).href);
const { Snapshots } = await internal('snapshot/snapshots');
const { DashboardData } = await internal('dashboard/dashboard-data');
const { mergeReplicas } = await internal('snapshot/merge');
const { hystrixEvents } = await internal('hystrix/hystrix-events');

const commands = programInput<number>();
const app = await NestFactory.createApplicationContext(
  ResilienceTestingModule.forRoot({ endpoints: { dashboard: true } }),
  { logger: false },
);
const resilience = app.get(ResilienceService);
const clock = app.get(ManualClock);
const snapshots = app.get(Snapshots);

/** One call for each command, all taking the same time. */
async function round(ms: number, fails: boolean) {
  const done = clock.sleep(ms).then(() => fails && Promise.reject(new Error()));
  const calls = Array.from({ length: commands }, (_, index) =>
    resilience.run({ key: `Service${index}.method` }, () => done).catch(() => {}),
  );
  await clock.advance(ms);
  await Promise.all(calls);
}

for (let slot = 0; slot < 60; slot++) {
  await round(1, slot % 10 === 0);
  await clock.advance(4999);
}
for (let call = 0; call < 150; call++) await round(500 ** clock.random(), call % 10 === 0);

async function time(work: () => unknown) {
  const times = [];
  for (let trial = 0; trial < 15; trial++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

const timings: Timings = {
  snapshot: await time(() => snapshots.take()),
  stream: await time(() =>
    Buffer.from(hystrixEvents(mergeReplicas([{ replica: '', snapshot: snapshots.take() }]), 0)),
  ),
  // The page's data is kept for a moment, so time must pass between trials.
  dashboard: await time(() => {
    clock.stall('1s');
    return app.get(DashboardData).overview();
  }),
};
process.send!(timings);
