// Replicas are whole Nest applications with default options, each with its own connection to a real
// redis-server; the replicas of one fleet share a process. Outage: evenly spaced calls fill the
// windows with successes for 10 s, then the dependency fails for 30 s, and the calls that reach it
// are counted. Call cost: a decorated method with a shared circuit, beside the same with no fleet,
// in calls per second of processor time, which takes in the exchanges with Redis.
import { startRedisServer } from '../programs/fleet/redis-server.js';
import { findProgram } from '../support/programs.js';
import type { CallCost } from './fleet/call-cost.js';
import type { Outage } from './fleet/outage.js';
import type { FleetSpec } from './fleet/replicas.js';
import type { Load, Traffic, TrafficReport } from './fleet/traffic.js';
import { compare, ratioFinding, runProgram, type Finding, type Suite } from './harness.js';

const program = (name: string) => new URL(`fleet/${name}.js`, import.meta.url);

async function outage(redisPort: number, rate: number, goal?: number): Promise<Finding> {
  const failedCalls = (fleet: FleetSpec | undefined) =>
    runProgram<number>(program('outage'), {
      fleet,
      rate,
      healthyFor: 10_000,
      downFor: 30_000,
    } satisfies Outage);
  const [shared, alone] = await Promise.all([
    failedCalls({ redisPort, name: `outage-${rate}` }),
    failedCalls(undefined),
  ]);
  return {
    work: `A 30 s outage, 10 replicas at ${rate} calls/s each`,
    result: `${(shared / alone).toFixed(2)}x the failed calls (${shared} shared, ${alone} alone)`,
    ...(goal && { goal: `at most 1/${goal}`, met: shared * goal <= alone }),
  };
}

async function callCost(redisPort: number): Promise<Finding[]> {
  const rate = (input: CallCost) => () => runProgram<number>(program('call-cost'), input);
  const { on, off, pinging } = await compare(
    {
      on: rate({ fleet: { redisPort, name: 'cost' } }),
      off: rate({}),
      pinging: rate({ pingedPort: redisPort }),
    },
    9,
  );
  const work = 'Call cost with a fleet';
  return [
    ratioFinding(work, on, 'no fleet and no I/O', off, 0.95),
    ratioFinding(work, on, 'no fleet, pinging Redis four times a second', pinging),
  ];
}

function describe({ calls, scripts, commands, bytesRead }: Load) {
  const sent = `${scripts.toFixed(1)} sent, ${commands.toFixed(0)} run`;
  return `${sent}, ${bytesRead.toFixed(0)} B read at ${calls.toFixed(0)} calls/s`;
}

async function traffic(redisPort: number, count: number): Promise<Finding[]> {
  const { quiet, busy, spread } = await runProgram<TrafficReport>(program('traffic'), {
    fleet: { redisPort, name: `traffic-${count}` },
    count,
  } satisfies Traffic);
  return [
    {
      work: `Redis commands per replica per second, ${count} replicas`,
      result: `${describe(quiet)}; ${describe(busy)}`,
      goal: 'independent of the call rate',
      met: busy.commands <= quiet.commands * 1.1,
    },
    {
      work: `A force reaches all of ${count} replicas`,
      result: `${spread.toFixed(0)} ms`,
      goal: '1 s',
      met: spread <= 1000,
    },
  ];
}

export default (async () => {
  const redisProgram = findProgram('redis-server');
  if (redisProgram === undefined) return [{ work: 'All', result: 'skipped: no redis-server' }];
  const redis = await startRedisServer(redisProgram);
  const { port } = redis;
  try {
    return [
      // The second has enough traffic to open each circuit alone, and shows what sharing adds then.
      ...(await Promise.all([outage(port, 1.5, 3), outage(port, 5)])),
      ...(await callCost(port)),
      ...(await traffic(port, 10)),
      ...(await traffic(port, 200)),
    ];
  } finally {
    await redis.close();
  }
}) satisfies Suite;
