import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ResilienceService } from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { programInput } from '../harness.js';
import { logNormal, Provider, Traffic } from './provider-model.js';

const MODELS = {
  sharing: { capacity: 24, median: 150, sigma: 0.1 },
  thrashing: { capacity: 30, median: 180, sigma: 0.15, contention: 1.5 },
  noisy: { capacity: 16, median: 120, sigma: 0.4, ignoresAborts: true },
};

export type Model = keyof typeof MODELS;
export type Trial =
  | { name: 'overload'; model: Model; adaptive: boolean }
  | { name: 'outage' }
  | { name: 'partitions' | 'cache'; keys: number };
export type Goodput = Awaited<ReturnType<typeof overload>>;
export type Memory = Awaited<ReturnType<typeof memory>>;

const trial = programInput<Trial>();
const app = await NestFactory.createApplicationContext(ResilienceTestingModule.forRoot(), {
  logger: false,
});
const resilience = app.get(ResilienceService);
const clock = app.get(ManualClock);

async function overload(model: Model, adaptive: boolean) {
  const { median, sigma, ...spec } = MODELS[model];
  const provider = new Provider(clock, { ...spec, latency: logNormal(median, sigma) });
  const traffic = new Traffic(clock, resilience, provider, { bulkhead: { adaptive } });
  const capacity = (spec.capacity * 1000) / (median * Math.exp(sigma ** 2 / 2));
  const answers = async (seconds: number) =>
    (await traffic.measure(seconds, (time) => clock.advance(time))).answered * seconds;

  traffic.offer(capacity * 3);
  const cold = await answers(3);
  const full = await answers(17);
  provider.change({ capacity: spec.capacity / 2 });
  const halved = await answers(20);
  return { cold: cold / (capacity * 3), settled: (full + halved) / (capacity * (17 + 20 / 2)) };
}

async function outage() {
  const read = (id: number, work: () => unknown) =>
    resilience.run(
      {
        key: 'prices',
        cache: { keyBy: () => id, ttl: '1s', staleOnError: '10m' },
        fallback: () => 'fallback',
      },
      work,
    );
  const failures = [() => Promise.reject(new Error('down')), () => new Promise(() => {})];
  for (let id = 0; id < 100; id++) await read(id, () => id);
  const answers: Promise<boolean>[] = [];
  for (let call = 0; call < 10_000; call++) {
    const id = call % 100;
    answers.push(read(id, failures[call % 2]!).then((value) => value === id));
    await clock.advance(10);
  }
  await clock.advance('1s');
  return (await Promise.all(answers)).filter(Boolean).length / answers.length;
}

async function memory(name: 'partitions' | 'cache', keys: number) {
  const used = () => {
    // Array buffers are freed by the collection after the one that finds them unused.
    gc!();
    gc!();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  };
  const before = used();
  let early = 0;
  for (let index = 1; index <= keys; index++) {
    const keyOf = () => `tenant-${index}`;
    const policy =
      name === 'cache' ? { cache: { keyBy: keyOf, ttl: '1m' } } : { partitionBy: keyOf };
    await resilience.run({ key: name, ...policy }, () => index);
    if (index === keys / 10) early = used() - before;
  }
  return { early, late: used() - before };
}

function perform() {
  if (trial.name === 'overload') return overload(trial.model, trial.adaptive);
  return trial.name === 'outage' ? outage() : memory(trial.name, trial.keys);
}

process.send!(await perform());
