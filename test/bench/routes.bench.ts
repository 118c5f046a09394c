// A route that answers with 40 bytes or 90 KB of JSON. Each set-up is a server in its own process,
// and they take turns under 32 requests in flight. The figure is requests per second of the server's
// CPU time, so that a load generator which cannot saturate it hides nothing. Opossum has its
// timeout, cap and fallback on, and a pass-through global interceptor stands in for the one that
// its users would need to map its errors.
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
const WARM_UP_REQUESTS = 15_000;
const PEER = 'opossum with an interceptor';

async function startServer(setup: Setup) {
  const { message: url, child, stop } = await startProgram<string>(SERVER, setup);
  const pool = new Pool(url);
  const cpuSeconds = async () => {
    child.send('cpu');
    return (await once(child, 'message'))[0] as number;
  };
  let requests = 0;
  const rate = async (path: string) => {
    const get = async () => {
      const { statusCode, headers, body } = await pool.request({ path, method: 'GET' });
      // Both fallbacks give an empty list.
      if (statusCode !== 200 || headers['content-length'] === '2')
        throw new Error(`${path} gave no real answer behind ${setup.library}`);
      await body.dump();
      requests++;
    };
    const [requestsBefore, cpuBefore] = [requests, await cpuSeconds()];
    await callsPerSecond(get, 32, { warmUp: 0, measure: 300 });
    return (requests - requestsBefore) / ((await cpuSeconds()) - cpuBefore);
  };
  // By count, since the compiler's work would otherwise be charged to the first rounds.
  const warm = () => requests >= WARM_UP_REQUESTS;
  while (!warm()) await rate(setup.library === 'none' ? '/plain/small' : '/protected/small');
  return { rate, stop: () => pool.close().then(stop) };
}

async function onPlatform(platform: Setup['platform']) {
  const bare = await startServer({ platform, library: 'none' });
  const opossum = await startServer({ platform, library: 'opossum' });
  const defaults = await startServer({ platform, library: 'breakwater' });
  const noContext = await startServer({ platform, library: 'breakwater without context' });
  const findings: Finding[] = [];
  for (const size of ['small', 'large']) {
    const rates = await compare(
      {
        bare: () => bare.rate(`/plain/${size}`),
        undecorated: () => defaults.rate(`/plain/${size}`),
        opossum: () => opossum.rate(`/protected/${size}`),
        defaults: () => defaults.rate(`/protected/${size}`),
        noContext: () => noContext.rate(`/protected/${size}`),
      },
      7,
    );
    const work = (route: string) => `${platform}, ${size} reply: ${route}`;
    findings.push(
      ratioFinding(work('undecorated, module imported'), rates.undecorated, 'bare', rates.bare),
      ratioFinding(work('protected'), rates.defaults, PEER, rates.opossum, 1),
      ratioFinding(work('protected, `context: false`'), rates.noContext, PEER, rates.opossum, 1),
    );
  }
  await Promise.all([bare, opossum, defaults, noContext].map(({ stop }) => stop()));
  return findings;
}

const suite: Suite = async () => [
  ...(await onPlatform('express')),
  ...(await onPlatform('fastify')),
];

export default suite;
