// Two long measurements would compare the machine's moods. So this takes many short pairs, one
// window with the product service healthy and one with it hung, in alternating order, and judges
// the median of their ratios. Each hung window starts with closed circuits and goes through the
// whole outage (full bulkheads, queues, timeouts, opening), so what the library does to the
// neighbour shows in every pair, while a hiccup spoils only one. The neighbour's dependency
// answers at once, so no padding hides a delay.
import { median } from '../../bench/harness.js';
import { adminAll } from '../admin.js';
import type { Load, Result } from '../load.js';
import { NEIGHBOUR, PRODUCT_ROUTES } from '../routes.js';
import type { System } from '../system.js';
import { unless, type Check } from './check.js';

const GOAL = 2;
const WINDOW = 1200;
/** Half go to the neighbour. */
const REQUESTS_PER_SECOND = 400;
/** Twice a p99 above this would hide a neighbour that waits for the hung calls' timeouts. */
const SLOWEST_BASELINE = 200;
const MOST_EXTRA_PAIRS = 40;

/**
 * Pairs are added until one side of the goal has a clear lead. One collection can double a window's
 * p99, so a few pairs miss it by chance; a real effect goes on missing it for as many as are asked.
 */
function isClear(ratios: number[]) {
  const missed = ratios.filter((ratio) => ratio > GOAL).length;
  const met = ratios.length - missed;
  return met - missed >= 5 || missed - met >= 10;
}

/** A quick fallback must not pass for a quick answer. */
function p99(results: Result[]) {
  const times = results.map((result) =>
    result.verdict === 'real' ? result.milliseconds : Infinity,
  );
  return times.sort((a, b) => a - b)[Math.ceil(times.length * 0.99) - 1]!;
}

async function measure(system: System, load: Load, rate: number, condition: 'healthy' | 'hung') {
  await system.productsBecome(condition);
  await adminAll(system, 'reset');
  const until = AbortSignal.timeout(WINDOW);
  const [neighbour] = await Promise.all([
    load.run([NEIGHBOUR], rate / 2, until),
    load.run(Object.values(PRODUCT_ROUTES), rate / 2, until),
  ]);
  return p99(neighbour);
}

export async function checkIsolation(system: System, load: Load, length: number): Promise<Check> {
  const rate = await load.affordable(REQUESTS_PER_SECOND);
  // Small enough for the hang to fill it.
  const bulkhead = { maxConcurrent: Math.ceil(rate / 16) };
  await adminAll(system, 'configure', { options: { bulkhead } });
  const times = { healthy: [] as number[], hung: [] as number[] };
  const ratios: number[] = [];
  const planned = Math.ceil(length / (2 * WINDOW));
  const order: ('healthy' | 'hung')[] = ['healthy', 'hung'];
  while (
    ratios.length < planned ||
    (!isClear(ratios) && ratios.length < planned + MOST_EXTRA_PAIRS)
  ) {
    for (const condition of order)
      times[condition].push(await measure(system, load, rate, condition));
    const hung = times.hung.at(-1)!;
    ratios.push(hung === Infinity ? hung : hung / times.healthy.at(-1)!);
    order.reverse();
  }
  await system.productsBecome('healthy');
  await adminAll(system, 'clear');

  const ratio = median(ratios);
  const [healthy, hung] = [median(times.healthy), median(times.hung)];
  return {
    name: `A neighbour keeps its p99 within ${GOAL}x`,
    figures: `${ratio.toFixed(2)}x over ${ratios.length} pairs at ${rate}/s: ${hung.toFixed(1)} ms beside a hang, ${healthy.toFixed(1)} ms otherwise`,
    faults: [
      ...unless(healthy <= SLOWEST_BASELINE, 'it is too slow without a hang to tell'),
      ...unless(ratio <= GOAL, `the ratios were ${ratios.map((one) => one.toFixed(1)).join(' ')}`),
    ],
  };
}
