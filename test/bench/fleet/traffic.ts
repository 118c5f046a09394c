// Measures, by Redis's own counters, what a fleet asks of it; and how long a force takes to spread.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../programs/fleet/redis-server.js';
import { programInput } from '../harness.js';
import { bootReplicas, type FleetSpec } from './replicas.js';

export interface Traffic {
  fleet: FleetSpec;
  count: number;
}

/** For each replica, each second. */
export interface Load {
  calls: number;
  scripts: number;
  /** The scripts and the commands that they run. */
  commands: number;
  bytesRead: number;
}

export interface TrafficReport {
  quiet: Load;
  busy: Load;
  spread: number;
}

const { fleet, count } = programInput<Traffic>();
const admin = connect(fleet.redisPort);
let calls = 0;
const replicas = await bootReplicas(count, async () => calls++, fleet);

async function measure(callsPerRound: number): Promise<Load> {
  const timer = setInterval(() => {
    for (const { call } of replicas) for (let made = 0; made < callsPerRound; made++) void call();
  }, 250);
  await sleep(500);
  await admin.config('RESETSTAT');
  const start = performance.now();
  calls = 0;
  await sleep(3000);
  const info = await admin.info('everything');
  const scale = 1000 / (performance.now() - start) / count;
  clearInterval(timer);
  const stat = (label: string) => Number(new RegExp(`${label}(\\d+)`).exec(info)![1]) * scale;
  return {
    calls: calls * scale,
    scripts: stat('cmdstat_evalsha:calls='),
    commands: stat('total_commands_processed:'),
    bytesRead: stat('total_net_output_bytes:'),
  };
}

const [quiet, busy] = [await measure(1), await measure(50)];
const forcedAt = performance.now();
replicas[0]!.command.force('open');
while (replicas.some(({ command }) => command.forced !== 'open')) await sleep(5);
process.send!({ quiet, busy, spread: performance.now() - forcedAt } satisfies TrafficReport);
