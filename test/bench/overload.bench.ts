// Open-loop load on a server whose handlers need CPU. Callers give up after 1 s. A quarter of the
// capacity is critical traffic, and a health probe opens a new connection five times a second.
// Capacity is what bare Nest serves to callers who wait their turn, over the same kind of connection.
// An overload is measured from its first moment. `ROW=<pattern>` runs only the rows that match.
import { setTimeout as sleep } from 'node:timers/promises';
import { callsPerSecond, median, startProgram, type Finding, type Suite } from './harness.js';
import { Callers, openLoop, type Result } from './overload/callers.js';
import type { Setup } from './overload/server.js';

const SERVER = new URL('overload/server.js', import.meta.url);
const OVERLOAD = 3000;
const PLATFORMS = ['fastify', 'express', 'node'] as const;

type Shape = '5x, kept alive' | '3x, new connections' | '70%, bursts and a stall';
type Row = Setup & { shape: Shape };

async function withServer<T>(
  setup: Setup,
  use: (callers: Callers, stall: (ms: number) => void) => Promise<T>,
) {
  const { message: port, child, stop } = await startProgram<number>(SERVER, setup);
  const callers = new Callers(port);
  try {
    return await use(callers, (ms) => child.send(ms));
  } finally {
    callers.close();
    await stop();
  }
}

function capacityOf({ platform, work }: Setup, keepAlive: boolean) {
  const inFlight = work.includes('100 ms') ? 64 : work.includes('I/O') ? 32 : 4;
  return withServer({ platform, work, library: 'none' }, (callers) =>
    callsPerSecond(() => callers.get('/browse', keepAlive), inFlight, { warmUp: 400 }),
  );
}

/** Sends a share of the capacity for a while, and gives what became of each request. */
function traffic(callers: Callers, capacity: number, keepAlive: boolean) {
  return async (share: number, duration: number) => {
    const results: Promise<Result>[] = [];
    const probes = setInterval(() => results.push(callers.get('/health', false)), 200);
    await openLoop(capacity * share, duration, () => {
      results.push(callers.get(Math.random() * share < 0.25 ? '/pay' : '/browse', keepAlive));
    });
    clearInterval(probes);
    return results;
  };
}

const isServed = ({ status }: Result) => status === 200;
const percent = (share: number) => `${+(share * 100).toFixed(1)}%`;

function servedShare(results: Result[], path: string) {
  const sent = results.filter((result) => result.path === path);
  return sent.filter(isServed).length / sent.length;
}

async function overload(row: Row): Promise<Omit<Finding, 'work'>> {
  const keepAlive = row.shape === '5x, kept alive';
  const times = keepAlive ? 5 : 3;
  const capacity = await capacityOf(row, keepAlive);
  return withServer(row, async (callers) => {
    const send = traffic(callers, capacity, keepAlive);
    if (keepAlive) await callers.openConnections(Math.min(capacity * times, 12_000));
    await Promise.all(await send(0.5, 500));
    const end = performance.now() + OVERLOAD;
    const during = await send(times, OVERLOAD);
    const recovering = await send(0.5, 1000);
    const after = await Promise.all(await send(0.5, 500));
    const [results] = await Promise.all([Promise.all(during), Promise.all(recovering)]);

    const served = results.filter(
      (result) => isServed(result) && result.path !== '/health' && result.endedAt <= end,
    );
    const share = served.length / ((capacity * OVERLOAD) / 1000);
    const [critical, probes] = [servedShare(results, '/pay'), servedShare(results, '/health')];
    const lostLater = after.filter((result) => !isServed(result)).length;
    const refusals = results.filter(({ status }) => status === 503);
    const wait = median(refusals.map(({ sentAt, endedAt }) => endedAt - sentAt));
    const result =
      `${percent(share)} of ${Math.round(capacity)}/s; ${percent(critical)} of critical; ` +
      `${percent(probes)} of probes; ${lostLater} lost 1 s later; ` +
      (refusals.length > 0 ? `a refusal takes ${Math.round(wait)} ms` : 'nothing refused');
    if (row.library !== 'breakwater') return { result };
    const met = share >= 0.9 && critical >= 0.999 && probes === 1 && lostLater === 0;
    return { result, goal: '90%; 99.9%; all; none', met };
  });
}

async function belowCapacity(row: Row): Promise<Omit<Finding, 'work'>> {
  const capacity = await capacityOf(row, true);
  return withServer(row, async (callers, stall) => {
    const send = traffic(callers, capacity, true);
    const stalled = sleep(1600).then(() => stall(200));
    const sent = [];
    for (let second = 0; second < 4; second++)
      sent.push(...(await send(2.5, 100)), ...(await send(0.5, 900)));
    await stalled;
    const lost = (await Promise.all(sent)).filter((result) => !isServed(result)).length;
    const result = `${lost} of ${sent.length} refused or late`;
    return row.library === 'breakwater' ? { result, goal: 'none', met: lost === 0 } : { result };
  });
}

function rows(
  platforms: readonly Setup['platform'][],
  libraries: Setup['library'][],
  works: Setup['work'][],
  shapes: Shape[],
): Row[] {
  return shapes.flatMap((shape) =>
    works.flatMap((work) =>
      platforms.flatMap((platform) =>
        libraries.map((library) => ({ shape, work, platform, library })),
      ),
    ),
  );
}

const SHAPES: Shape[] = ['5x, kept alive', '3x, new connections', '70%, bursts and a stall'];
const ROWS = [
  ...rows(['fastify'], ['under-pressure', 'overload-protection'], ['4 ms'], SHAPES),
  ...rows(PLATFORMS, ['breakwater'], ['4 ms'], SHAPES),
  ...rows(['fastify'], ['breakwater'], ['4 ms around 5 ms of I/O'], SHAPES),
  ...rows(
    PLATFORMS,
    ['breakwater'],
    ['0.2 ms', '50 ms', 'a mix of 0.2, 4 and 50 ms'],
    ['5x, kept alive'],
  ),
  ...rows(
    ['express'],
    ['breakwater'],
    ['4 ms after 20 ms of I/O', '4 ms after 100 ms of I/O', 'that mix after 20 ms of I/O'],
    ['5x, kept alive'],
  ),
  ...rows(['express'], ['breakwater'], ['4 ms after 100 ms of I/O'], ['70%, bursts and a stall']),
];

const suite: Suite = async () => {
  const findings: Finding[] = [];
  for (const row of ROWS) {
    const work = `${row.shape}: ${row.work}, ${row.platform}, ${row.library}`;
    if (!new RegExp(process.env.ROW ?? '').test(work)) continue;
    const measure = row.shape === '70%, bursts and a stall' ? belowCapacity : overload;
    findings.push({ work, ...(await measure(row)) });
  }
  return findings;
};

export default suite;
