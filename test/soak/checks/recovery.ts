import { adminAll } from '../admin.js';
import { send } from '../http.js';
import { describe, type Load } from '../load.js';
import { PRODUCT_ROUTES } from '../routes.js';
import type { System } from '../system.js';
import { poll } from '../time.js';
import { unless, type Check } from './check.js';

/** The default `minimumCalls`. */
const CALLS_TO_OPEN = 20;

/** One last outage opens circuits and ejects instances, and no operator helps afterwards. */
export async function checkRecovery(system: System, load: Load): Promise<Check> {
  const callEachRoute = () =>
    Promise.all(Object.values(PRODUCT_ROUTES).map((route) => load.call(route)));

  await system.productsBecome('hung');
  await adminAll(system, 'reset');
  await Promise.all(Array.from({ length: CALLS_TO_OPEN }, callEachRoute));
  const { open } = JSON.parse((await send(`${system.url}/health`)).body).details.resilience;
  const opened = Object.keys(PRODUCT_ROUTES).filter((key) => open.includes(key)).length;

  await system.productsBecome('healthy');
  const start = performance.now();
  const stillFailing = await poll(
    async () => (await callEachRoute()).filter(({ verdict }) => verdict !== 'real'),
    (failing) => failing.length === 0,
  );
  return {
    name: 'Real data returns after an outage',
    figures: `${((performance.now() - start) / 1000).toFixed(1)} s, from ${opened} open circuits`,
    faults: [...unless(opened > 0, 'the outage opened no circuit'), ...stillFailing.map(describe)],
  };
}
