import type { ServiceOptions } from 'nestjs-breakwater';
import { deadUrl, hang, startUpstream, type Behaviour } from '../http/support.js';

/** The first instance gets the first request. `'dead'` is one that refuses connections. */
export async function startInstances(
  behaviours: (Behaviour | 'dead')[],
  service: ServiceOptions = {},
) {
  const stubs = await Promise.all(
    behaviours.map((behave) => startUpstream(behave === 'dead' ? hang : behave)),
  );
  const urls = await Promise.all(
    stubs.map(async ({ url }, index) => (behaviours[index] === 'dead' ? deadUrl() : url)),
  );
  const options = { defaults: { circuitBreaker: false }, services: { shop: { urls, ...service } } };
  return { stubs, spec: { options }, loads: () => stubs.map(({ seen }) => seen.length) };
}

/** Calls one after another, and gives the number that failed. */
export async function repeat(times: number, call: () => Promise<unknown>) {
  let failed = 0;
  for (let done = 0; done < times; done++) await call().catch(() => failed++);
  return failed;
}
