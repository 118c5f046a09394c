// Counts the calls that reach a dead dependency from ten thinly used replicas.
import { setTimeout as sleep } from 'node:timers/promises';
import { programInput } from '../harness.js';
import { bootReplicas, type FleetSpec } from './replicas.js';

export interface Outage {
  fleet: FleetSpec | undefined;
  /** Calls a second on each replica. */
  rate: number;
  healthyFor: number;
  downFor: number;
}

const { fleet, rate, healthyFor, downFor } = programInput<Outage>();
let isDown = false;
let failed = 0;

const replicas = await bootReplicas(
  10,
  async () => {
    if (!isDown) return;
    failed++;
    throw new Error('down');
  },
  fleet,
);
let turn = 0;
setInterval(() => void replicas[turn++ % replicas.length]!.call(), 1000 / rate / replicas.length);

await sleep(healthyFor);
isDown = true;
await sleep(downFor);
process.send!(failed);
