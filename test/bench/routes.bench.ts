// A route that answers with 40 bytes or 90 KB of JSON, under 32 requests in flight. The figure is
// requests per second of the server's CPU time, so that a load generator which cannot saturate it
// hides nothing. It is the median of three fresh servers, taken in turns, since one process can be
// a third slower than the next. Opossum has its timeout, cap and fallback on, and a
// pass-through global interceptor puts it on the same path through Nest as ours.
import { once } from 'node:events';
import { Pool } from 'undici';
import {
  callsPerSecond,
  compare,
  ratioFinding,
  startProgram,
  type Finding,
  type Suite,
} from './harness.js';
import type { Setup } from './routes/server.js';

const SERVER = new URL('routes/server.js', import.meta.url);
const WARM_UP_REQUESTS = { small: 30_000, large: 3000 };
const PEER = 'opossum with an interceptor';

type Size = keyof typeof WARM_UP_REQUESTS;

async function rateOfFreshServer(setup: Setup, route: 'plain' | 'protected', size: Size) {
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
  const [requestsBefore, cpuBefore] = [requests, await cpuSeconds()];
  await load(1500);
  const rate = (requests - requestsBefore) / ((await cpuSeconds()) - cpuBefore);
  await pool.close().then(stop);
  return rate;
}

async function onPlatform(platform: Setup['platform'], size: Size): Promise<Finding[]> {
  const rate = (library: Setup['library'], route: 'plain' | 'protected') => () =>
    rateOfFreshServer({ platform, library }, route, size);
  const rates = await compare({
    bare: rate('none', 'plain'),
    undecorated: rate('breakwater', 'plain'),
    opossum: rate('opossum', 'protected'),
    defaults: rate('breakwater', 'protected'),
    noContext: rate('breakwater without context', 'protected'),
  });
  const work = (route: string) => `${platform}, ${size} reply: ${route}`;
  return [
    ratioFinding(work('undecorated, module imported'), rates.undecorated, 'bare', rates.bare),
    ratioFinding(work('protected'), rates.defaults, PEER, rates.opossum, 1),
    ratioFinding(work('protected, `context: false`'), rates.noContext, PEER, rates.opossum, 1),
  ];
}

const suite: Suite = async () => [
  ...(await onPlatform('express', 'small')),
  ...(await onPlatform('express', 'large')),
  ...(await onPlatform('fastify', 'small')),
  ...(await onPlatform('fastify', 'large')),
];

export default suite;
