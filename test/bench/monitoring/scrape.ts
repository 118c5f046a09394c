import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ResilienceMetrics, ResilienceModule, ResilienceService } from 'nestjs-breakwater';
import { once } from 'node:events';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { Registry } from 'prom-client';
import { median, programInput } from '../harness.js';

/** Milliseconds: the longest block in any scrape, the first included, and a scrape's usual length. */
export type ScrapeTimings = Record<'endpoint' | 'registry', { block: number; total: number }>;

const commands = programInput<number>();
const app = await NestFactory.create(ResilienceModule.forRoot({ endpoints: { metrics: true } }), {
  logger: false,
});
await app.listen(0, '127.0.0.1');
const resilience = app.get(ResilienceService);
for (let index = 0; index < commands; index++) {
  const options = { key: `Service${index}.method`, fallback: () => 0 };
  await resilience.run(options, async () => 1);
  await resilience.run(options, () => Promise.reject(new Error()));
}

// On a thread of its own, so that reading the reply does not count against the server.
const scraper = new Worker(
  `const { parentPort, workerData } = require('node:worker_threads');
  parentPort.on('message', () => require('node:http').get(workerData, (reply) =>
    reply.resume().on('end', () => parentPort.postMessage(reply.statusCode))));`,
  { eval: true, workerData: `${await app.getUrl()}/metrics` },
);
async function scrapeEndpoint() {
  scraper.postMessage('scrape');
  const [status] = await once(scraper, 'message');
  if (status !== 200) throw new Error(`/metrics answered ${status}`);
}

async function measure(scrape: () => Promise<unknown>) {
  gc!();
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const totals = [];
  delays.enable();
  await sleep(10);
  for (let trial = 0; trial < 5; trial++) {
    const start = performance.now();
    await scrape();
    totals.push(performance.now() - start);
    await sleep(10);
  }
  delays.disable();
  return { block: delays.max / 1e6, total: median(totals) };
}

const endpoint = await measure(scrapeEndpoint);
const registry = new Registry();
app.get(ResilienceMetrics).register(registry);
const timings: ScrapeTimings = { endpoint, registry: await measure(() => registry.metrics()) };
process.send!(timings);
