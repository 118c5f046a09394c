import type { Registry } from 'prom-client';
import type { Snapshot } from '../snapshot/snapshot.js';
import type { Family } from './families.js';
import { RegisteredFamily } from './registered-family.js';
import { TimeSlice } from './time-slice.js';

/**
 * The body of a scrape. prom-client renders all that it is given in one block, so it gets one
 * family of one part at a time. Each piece is made as it is sent, so the whole is never in memory.
 */
export async function* exposition(
  newRegistry: () => Registry,
  families: readonly Family[],
  parts: readonly Snapshot[],
): AsyncIterable<string> {
  const render = (family: Family, some: readonly Snapshot[]): Promise<string> => {
    const registry = newRegistry();
    registry.registerMetric(new RegisteredFamily(family, () => some) as never);
    return registry.metrics();
  };
  const slice = new TimeSlice();
  for (const family of families) {
    // Every piece begins with the family's HELP and TYPE lines, which may be sent only once.
    const head = await render(family, []);
    yield head;
    for (const part of parts) {
      const lines = (await render(family, [part])).slice(head.length);
      if (lines !== '') yield lines;
      await slice.pause();
    }
  }
}
