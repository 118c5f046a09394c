import { NotFoundException, type INestApplicationContext } from '@nestjs/common';
import type { CallContext, ResilienceService, RunOptions } from 'nestjs-breakwater';
import type { ManualClock } from 'nestjs-breakwater/testing';
import * as v from 'valibot';
import { expect, onTestFinished } from 'vitest';
import { FleetView } from '../../lib/monitoring/snapshot/fleet-view.js';
import { snapshotSchema } from '../../lib/monitoring/snapshot/snapshot.js';
import { Snapshots } from '../../lib/monitoring/snapshot/snapshots.js';

export class UpstreamDown extends Error {}

export async function getJson(url: string, init?: RequestInit) {
  const response = await fetch(url, init);
  return { status: response.status, body: (await response.json()) as any };
}

export async function fail(resilience: ResilienceService, options: RunOptions<unknown>, times = 1) {
  for (let call = 0; call < times; call++) {
    await resilience.run(options, () => Promise.reject(new UpstreamDown())).catch(() => {});
  }
}

/** Just enough failures to open a circuit that has the default settings. */
export function trip(resilience: ResilienceService, options: RunOptions<unknown>) {
  return fail(resilience, options, 20);
}

export function post(url: string, body: unknown, headers: Record<string, string> = {}) {
  return getJson(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
}

export const allow = { canActivate: () => true };

/**
 * 100 successes of 1 to 100 ms, 3 failures, 2 timeouts, 4 ignored errors, 6 rejections and 5 short
 * circuits, all within one window. Every fault is answered by the fallback.
 */
export async function runKnownMix(resilience: ResilienceService, clock: ManualClock) {
  const options = {
    key: 'rates',
    group: 'bank',
    timeout: 200,
    bulkhead: { maxConcurrent: 102, maxQueue: 0 },
    fallback: () => 'fallback',
  };
  const run = (body: (call: CallContext) => Promise<unknown>) =>
    resilience.run(options, body).catch(() => {});
  const repeat = (times: number, call: (index: number) => Promise<unknown>) =>
    Array.from({ length: times }, (_, index) => call(index));
  await fail(resilience, options, 3);
  await Promise.all(repeat(4, () => run(() => Promise.reject(new NotFoundException()))));
  const calls = [
    ...repeat(100, (index) => run(() => clock.sleep(index + 1))),
    ...repeat(8, () => run(({ signal }) => clock.sleep('1h', signal))),
  ];
  await clock.advance(200);
  await Promise.all(calls);
  resilience.command('rates').force('open');
  await Promise.all(repeat(5, () => run(async () => {})));
  resilience.command('rates').force(undefined);
  return {
    counts: { success: 100, failure: 3, timeout: 2, ignored: 4, rejected: 6, shortCircuited: 5 },
    fallbacks: 16,
    /** Of 109 bodies, 7 took no time and 2 took 200 ms. */
    latency: { p50: 48, p90: 92, p99: 200, sum: 5450 },
  };
}

/** Reads a Hystrix stream one round at a time. */
export async function watchStream(url: string, eventsPerRound: number) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const response = await fetch(url, { signal: controller.signal });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  const nextRound = async (): Promise<any[]> => {
    const frames = text.split('\n\n');
    if (frames.length <= eventsPerRound + 1) {
      const { value, done } = await reader.read();
      if (done) throw new Error('The stream ended');
      text += value;
      return nextRound();
    }
    const [ping, ...events] = frames.splice(0, eventsPerRound + 1);
    text = frames.join('\n\n');
    expect(ping).toBe('ping: ');
    return events.map((frame) => JSON.parse(/^data: (.*)$/.exec(frame)![1]!));
  };
  return { response, nextRound, leave: () => controller.abort() };
}

/** Makes other applications look like replicas of this one, through JSON as in a real fleet. */
export function joinFleet(
  app: INestApplicationContext,
  others: Record<string, INestApplicationContext>,
) {
  const source = {
    name: 'orders',
    replica: 'pod-a',
    connected: true,
    catchUp: async () => {},
    others: () =>
      Object.entries(others).map(([replica, other]) => ({
        replica,
        snapshot: v.parse(snapshotSchema, JSON.parse(JSON.stringify(other.get(Snapshots).take()))),
      })),
  };
  app.get(FleetView).source = source;
  return source;
}

export function expectWithin5Percent(actual: number, exact: number) {
  expect(Math.abs(actual - exact)).toBeLessThanOrEqual(exact * 0.05);
}
