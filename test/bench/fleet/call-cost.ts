import { setImmediate } from 'node:timers/promises';
import { connect } from '../../programs/fleet/redis-server.js';
import { callsPerSecond, programInput } from '../harness.js';
import { bootReplica, type FleetSpec } from './replicas.js';

export interface CallCost {
  fleet?: FleetSpec;
  /** On Node 20, any socket traffic slows a process's calls a little, whether or not it is ours. */
  pingedPort?: number;
}

const { fleet, pingedPort } = programInput<CallCost>();
if (pingedPort !== undefined) {
  const client = connect(pingedPort);
  setInterval(() => void client.ping(), 250);
}
let calls = 0;
// Without a turn of the event loop now and then, the exchange with Redis would never run.
const work = async () => (++calls % 1000 === 0 ? setImmediate() : undefined);
const { call } = await bootReplica(work, fleet);

await callsPerSecond(call, 1, { warmUp: 500, measure: 500 });
const [callsBefore, cpuBefore] = [calls, process.cpuUsage()];
await callsPerSecond(call, 1, { warmUp: 0, measure: 1000 });
const { user, system } = process.cpuUsage(cpuBefore);
process.send!(((calls - callsBefore) / (user + system)) * 1e6);
