import type { Overview } from '../../../lib/monitoring/dashboard/view.js';
import { agent, send } from '../http.js';
import type { Vitals } from '../programs/messages.js';
import type { System } from '../system.js';
import { poll } from '../time.js';
import { unless, type Check } from './check.js';

/** Room for V8's own tables and for pools that grow to a peak. It is the same at any length. */
const HEAP_ALLOWANCE = 3e6;
/** A timer or a last error may hold on to the request in which it was made. */
const MOST_RETAINED = 50;

const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;

/** Waits for idle connections to time out. Those to a hung instance never do. */
export function rest(system: System, atBoot: Vitals) {
  agent.destroy();
  return poll(
    system.vitals,
    ({ descriptors, unanswered }) => descriptors <= atBoot.descriptors && unanswered === 0,
  );
}

export function checkHeap(warm: Vitals, atEnd: Vitals): Check {
  const growth = atEnd.heap - warm.heap;
  return {
    name: 'The heap returns',
    figures: `${megabytes(warm.heap)} once warm, ${megabytes(atEnd.heap)} at the end; ${atEnd.retained} requests still reachable`,
    faults: [
      ...unless(growth <= HEAP_ALLOWANCE, `it grew by more than ${megabytes(HEAP_ALLOWANCE)}`),
      ...unless(atEnd.retained <= MOST_RETAINED, `more than ${MOST_RETAINED} are reachable`),
    ],
  };
}

export function checkSockets(atBoot: Vitals, atEnd: Vitals): Check {
  const left = atEnd.descriptors - atBoot.descriptors;
  return {
    name: 'Sockets return',
    figures: `${atBoot.descriptors} descriptors at boot, ${atEnd.descriptors} at the end`,
    faults: unless(left <= 0, `${left} were left open`),
  };
}

export async function checkSlots({ url }: System): Promise<Check> {
  const { groups, services }: Overview = JSON.parse(
    (await send(`${url}/resilience/overview`)).body,
  );
  const instances = services.flatMap((service) => service.instances);
  const faults = [
    ...groups.flatMap(({ name, slotsTaken, active, queued }) =>
      unless(
        slotsTaken === 0 && active === 0 && queued === 0,
        `${name}: ${slotsTaken} taken, ${active} running, ${queued} queued`,
      ),
    ),
    ...instances.flatMap(({ url, inFlight }) => unless(inFlight === 0, `${url}: ${inFlight}`)),
  ];
  return {
    name: 'Slots return',
    figures: `${faults.length} of ${groups.length} bulkheads and ${instances.length} instances in use`,
    faults,
  };
}
