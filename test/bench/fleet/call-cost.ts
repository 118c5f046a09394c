import { setImmediate } from 'node:timers/promises';
import { callsPerSecond, programInput } from '../harness.js';
import { bootReplica, type FleetSpec } from './replicas.js';

const { fleet } = programInput<{ fleet: FleetSpec | undefined }>();
let calls = 0;
// Without a turn of the event loop now and then, the exchange with Redis would never run.
const work = async () => (++calls % 1000 === 0 ? setImmediate() : undefined);
const { call } = await bootReplica(work, fleet);

await callsPerSecond(call, 1, { warmUp: 500, measure: 500 });
const [callsBefore, cpuBefore] = [calls, process.cpuUsage()];
await callsPerSecond(call, 1, { warmUp: 0, measure: 1000 });
const { user, system } = process.cpuUsage(cpuBefore);
process.send!(((calls - callsBefore) / (user + system)) * 1e6);
