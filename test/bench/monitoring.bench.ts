// Throughput: two Express apps, each in its own process with 50 busy commands, take turns under the
// same load. One has no endpoints. The other is scraped every second and has five viewers: three
// on the Hystrix stream and two on the dashboard. The figure is requests per second of the
// server's CPU time, so that a load generator which cannot saturate it hides nothing.
// Snapshots: every command has latencies spread from 1 to 500 ms and five minutes of history.
import { once } from 'node:events';
import { Pool } from 'undici';
import {
  callsPerSecond,
  compare,
  ratioFinding,
  runProgram,
  startProgram,
  type Finding,
  type Suite,
} from './harness.js';
import type { Timings } from './monitoring/snapshot.js';

const SERVER = new URL('monitoring/server.js', import.meta.url);
const SNAPSHOT = new URL('monitoring/snapshot.js', import.meta.url);

async function startServer(watched: boolean) {
  const { message: url, child, stop } = await startProgram<string>(SERVER, watched);
  const pool = new Pool(url);
  const get = async (path: string) => {
    const { statusCode, body } = await pool.request({ path, method: 'GET' });
    if (statusCode !== 200) throw new Error(`${path} answered ${statusCode}`);
    return body;
  };
  const read = async (path: string) => (await get(path)).text();
  const cpuSeconds = async () => {
    child.send('cpu');
    return (await once(child, 'message'))[0] as number;
  };

  const measure = async () => {
    const streamed = watched ? Array<string>(3).fill('/hystrix.stream') : [];
    const polled = watched ? ['/resilience/overview', '/resilience/overview', '/metrics'] : [];
    const streams = await Promise.all(streamed.map(async (path) => (await get(path)).resume()));
    const polls = setInterval(() => void Promise.all(polled.map(read)), 1000);
    const before = await cpuSeconds();
    let requests = 0;
    await callsPerSecond(() => read(`/orders/${requests++ % 50}`), 32, {
      warmUp: 0,
      measure: 3200,
    });
    const spent = (await cpuSeconds()) - before;
    clearInterval(polls);
    for (const stream of streams) stream.on('error', () => {}).destroy();
    return requests / spent;
  };
  await measure();
  return { measure, stop: () => pool.close().then(stop) };
}

async function throughput() {
  const [plain, watched] = [await startServer(false), await startServer(true)];
  const rates = await compare({ plain: plain.measure, watched: watched.measure }, 7);
  await Promise.all([plain.stop(), watched.stop()]);
  const work = 'A protected route with metrics on and five viewers';
  return ratioFinding(work, rates.watched, 'no endpoints', rates.plain, 0.95);
}

async function snapshots(): Promise<Finding[]> {
  const small = await runProgram<Timings>(SNAPSHOT, 1000);
  const large = await runProgram<Timings>(SNAPSHOT, 4000);
  const ms = (time: number) => `${time.toFixed(1)} ms`;
  const growth = large.snapshot / small.snapshot;
  return [
    {
      work: 'A snapshot of 1,000 commands',
      result: ms(small.snapshot),
      goal: 'under 20 ms',
      met: small.snapshot < 20,
    },
    {
      work: 'A snapshot of 4,000 commands',
      result: `${ms(large.snapshot)}, ${growth.toFixed(1)}x as long`,
      goal: 'in proportion (under 6x)',
      met: growth < 6,
    },
    {
      work: "The dashboard's data for 1,000 commands, snapshot included",
      result: ms(small.dashboard),
    },
    { work: 'A round of the Hystrix stream, the same', result: ms(small.stream) },
  ];
}

const suite: Suite = async () => [await throughput(), ...(await snapshots())];
export default suite;
