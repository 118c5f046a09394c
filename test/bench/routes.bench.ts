// A route that answers with 40 bytes or 90 KB of JSON, under 32 requests in flight. The figure is
// requests per second of the server's CPU time, so that a load generator which cannot saturate it
// hides nothing. The servers take short turns, since the machine's speed drifts, and the figure is the
// median over three fresh sets of them. Each set starts in another order, since a server's place in it
// can cost it a third of its speed. Opossum has its
// timeout, cap and fallback on, and no interceptor. `ROW=<pattern>` runs only the platforms and sizes
// that match, such as "fastify, small".
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpus } from 'node:os';
import { Pool } from 'undici';
import {
  callsPerSecond,
  compare,
  median,
  ratioFinding,
  startProgram,
  type Finding,
  type Suite,
} from './harness.js';
import type { Setup } from './routes/server.js';

const SERVER = new URL('routes/server.js', import.meta.url);
const SETS = 3;
const WARM_UP_REQUESTS = { small: 30_000, large: 3000 };
// Before Node 24, an `AsyncLocalStorage` slows every promise in the process.
const GOALS =
  parseInt(process.versions.node) >= 24
    ? { undecorated: 0.95, shed: 0.93, protected: 0.9 }
    : { undecorated: 0.83, shed: 0.8, protected: 0.75 };

type Size = keyof typeof WARM_UP_REQUESTS;

async function startServer(setup: Setup, route: 'plain' | 'protected', size: Size) {
  const { message: url, child, stop } = await startProgram<string>(SERVER, setup);
  const pool = new Pool(url);
  const path = `/${route}/${size}`;
  const cpuSeconds = async () => {
    child.send('cpu');
    return (await once(child, 'message'))[0] as number;
  };
  let requests = 0;
  const get = async () => {
    const { statusCode, headers, body } = await pool.request({ path, method: 'GET' });
    // Both fallbacks give an empty list.
    if (statusCode !== 200 || headers['content-length'] === '2')
      throw new Error(`${path} gave no real answer behind ${setup.library}`);
    await body.dump();
    requests++;
  };
  const load = (measure: number) => callsPerSecond(get, 32, { warmUp: 0, measure });

  // By count, since the compiler's work would otherwise be charged to the measurement.
  const warm = () => requests >= WARM_UP_REQUESTS[size];
  while (!warm()) await load(300);
  const measure = async () => {
    const [requestsBefore, cpuBefore] = [requests, await cpuSeconds()];
    await load(60);
    return (requests - requestsBefore) / ((await cpuSeconds()) - cpuBefore);
  };
  return { measure, stop: () => pool.close().then(stop) };
}

const CONTENDERS = {
  bare: ['none', 'plain'],
  undecorated: ['breakwater', 'plain'],
  shed: ['breakwater with shed', 'plain'],
  protected: ['breakwater', 'protected'],
  opossum: ['opossum', 'protected'],
} as const;

type Name = keyof typeof CONTENDERS;

async function ratesOfFreshServers(platform: Setup['platform'], size: Size, first: number) {
  const contenders = Object.entries(CONTENDERS);
  const measures = {} as Record<Name, () => Promise<number>>;
  const stops = [];
  for (const [name, [library, route]] of [
    ...contenders.slice(first),
    ...contenders.slice(0, first),
  ]) {
    const { measure, stop } = await startServer({ platform, library }, route, size);
    measures[name as Name] = measure;
    stops.push(stop);
  }
  const rates = await compare(measures, 21);
  await Promise.all(stops.map((stop) => stop()));
  return rates;
}

async function onPlatform(platform: Setup['platform'], size: Size): Promise<Finding[]> {
  const sets: Record<Name, number>[] = [];
  for (let set = 0; set < SETS; set++) sets.push(await ratesOfFreshServers(platform, size, set));
  const rates = Object.fromEntries(
    Object.keys(CONTENDERS).map((name) => [name, median(sets.map((set) => set[name as Name]))]),
  ) as Record<Name, number>;
  const work = (route: string) => `${platform}, ${size} reply: ${route}`;
  const overBare = (route: string, name: keyof typeof GOALS) =>
    ratioFinding(work(route), rates[name], 'bare', rates.bare, GOALS[name]);
  return [
    overBare('undecorated, module imported', 'undecorated'),
    overBare('the same with `shed` on', 'shed'),
    overBare('protected', 'protected'),
    ratioFinding(work('protected'), rates.protected, 'opossum', rates.opossum),
  ];
}

const ROWS = [
  ['fastify', 'small'],
  ['express', 'small'],
  ['node', 'small'],
  ['fastify', 'large'],
] as const;

/** Unpinned, a server lands at random in one of two speeds, a third apart. It needs Linux's `taskset`. */
function runOnCores(list: string) {
  const { status } = spawnSync('taskset', ['-cp', list, String(process.pid)]);
  if (status !== 0) console.warn('Could not choose the cores, so expect noisy figures');
}

const suite: Suite = async () => {
  runOnCores('0');
  const findings: Finding[] = [];
  for (const [platform, size] of ROWS) {
    if (new RegExp(process.env.ROW ?? '').test(`${platform}, ${size}`))
      findings.push(...(await onPlatform(platform, size)));
  }
  runOnCores(`0-${cpus().length - 1}`);
  return findings;
};

export default suite;
