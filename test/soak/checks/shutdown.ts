import { setTimeout } from 'node:timers/promises';
import { adminAll } from '../admin.js';
import { open } from '../http.js';
import { describe, type Load } from '../load.js';
import { PRODUCT_ROUTES } from '../routes.js';
import type { System } from '../system.js';
import { unless, type Check } from './check.js';

/** What `docker stop` allows before it kills the process, and with it the running requests. */
const GRACE = 10_000;
const REQUESTS_PER_SECOND = 100;
/** With these, only the shutdown can keep a request from getting real data. */
const PATIENT = { timeout: '15s', retry: false, hedge: false, circuitBreaker: false };

/** The load goes on until the process has gone, and a viewer stays on the stream. */
export async function checkShutdown(system: System, load: Load): Promise<Check> {
  await adminAll(system, 'configure', { options: PATIENT });
  await system.productsBecome('slow');
  await system.service.next('done', { report: 'accepted' });
  (await open(`${system.url}/hystrix.stream`)).on('error', () => undefined).resume();

  const gone = new AbortController();
  const answeredBefore = load.results.length;
  const running = load.run(Object.values(PRODUCT_ROUTES), REQUESTS_PER_SECOND, gone.signal);
  await setTimeout(1500);
  const inFlight = system.accepted.length - (load.results.length - answeredBefore);
  const start = performance.now();
  const ending = await Promise.race([
    system.service.end('SIGTERM'),
    setTimeout(GRACE).then(() => system.service.end('SIGKILL')),
  ]);
  const seconds = (performance.now() - start) / 1000;
  gone.abort();

  const accepted = new Set(system.accepted);
  const lost = (await running).filter(({ id, verdict }) => accepted.has(id) && verdict !== 'real');
  return {
    name: 'SIGTERM loses no accepted request',
    figures: `${accepted.size} accepted, ${inFlight} running at the signal, ${lost.length} lost; gone in ${seconds.toFixed(1)} s`,
    faults: [
      ...unless(inFlight > 0, 'no request was running'),
      // Nest raises the signal again once it has shut down.
      ...unless(ending === 'SIGTERM', `it ended with ${ending}`),
      ...lost.map(describe),
    ],
  };
}
