// A declarative client beside `HttpService` inside opossum (keep-alive on, percentiles off), each in
// its own process with 50 calls in flight to Node HTTP servers in other processes, on loopback.
// Rates are medians of three rounds. For the faults, one of three instances is killed or frozen a
// second into the run, and each call counts as answered only if it got real data.
// `ROWS=get,post` runs only those rows.
import { once } from 'node:events';
import type { CallerInput, Tally } from './clients/caller.js';
import type { ProviderInput } from './clients/provider.js';
import {
  compare,
  ratioFinding,
  runProgram,
  startProgram,
  type Finding,
  type Suite,
} from './harness.js';

type Provider = Awaited<ReturnType<typeof startProgram<string[]>>>;
type Contender = CallerInput['contender'];

async function withProvider<T>(input: ProviderInput, use: (provider: Provider) => Promise<T>) {
  const provider = await startProgram<string[]>(
    new URL('clients/provider.js', import.meta.url),
    input,
  );
  return use(provider).finally(provider.stop);
}

function runCaller<Result>(input: CallerInput) {
  return runProgram<Result>(new URL('clients/caller.js', import.meta.url), input);
}

interface Work extends Pick<ProviderInput, 'size' | 'longIds'> {
  /** POSTed if given. */
  body?: unknown;
  /** With an interceptor, a token and a schema, beside plain `fetch`. */
  full?: boolean;
}

function throughput(work: string, { body, full, ...reply }: Work, goal?: number) {
  return withProvider({ instances: 1, ...reply }, async ({ message: urls }) => {
    const rate = (contender: Contender) => () =>
      runCaller<number>({ contender, urls, body, timeout: 10_000, warmUp: 1200, measure: 800 });
    const { ours, theirs } = await compare({
      ours: rate(full ? 'fullClient' : 'client'),
      theirs: rate(full ? 'fetchInOpossum' : 'opossum'),
    });
    return ratioFinding(work, ours, `${full ? 'fetch' : 'HttpService'} in opossum`, theirs, goal);
  });
}

async function lostInstance(work: string, signal: NodeJS.Signals, goal: number): Promise<Finding> {
  const run = (contender: Contender) =>
    withProvider({ instances: 2, latency: 5 }, (healthy) =>
      withProvider({ instances: 1, latency: 5 }, async (victim) => {
        const { calls, answered } = await runCaller<Tally>({
          contender,
          urls: [...healthy.message, ...victim.message],
          fault: { pid: victim.child.pid!, signal },
          tally: true,
          timeout: 1000,
          warmUp: 500,
          measure: 4000,
        });
        const percent = (answered / calls) * 100;
        return { percent, text: `${percent.toFixed(2)}% of ${calls.toLocaleString('en-US')}` };
      }),
    );
  const [ours, theirs] = [await run('client'), await run('opossum')];
  const result = `${ours.text} calls answered; opossum over round robin, ${theirs.text}`;
  return { work, result, goal: `${goal}%`, met: ours.percent >= goal };
}

function slowTail(): Promise<Finding> {
  return withProvider(
    { instances: 3, latency: 5, behaviour: 'tail' },
    async ({ message: urls }) => {
      const p99 = async (hedge: boolean) => {
        const setup = { urls, timeout: 2000, options: { hedge }, warmUp: 1500, measure: 2000 };
        return (await runCaller<Tally>({ contender: 'client', tally: true, ...setup })).p99;
      };
      const [hedged, plain] = [await p99(true), await p99(false)];
      return {
        work: 'One request in 50 takes 500 ms longer, `hedge` on',
        result: `p99 ${hedged.toFixed(0)} ms, against ${plain.toFixed(0)} ms unhedged`,
        goal: 'a fifth',
        met: hedged <= plain / 5,
      };
    },
  );
}

async function retryStorm(): Promise<Finding> {
  const options = { circuitBreaker: false, retry: { attempts: 3, delay: 10 } };
  const load = (contender: Contender) =>
    withProvider({ instances: 3, behaviour: 'failing' }, async ({ message: urls, child }) => {
      const setup = { urls, options, timeout: 2000, warmUp: 0, measure: 2000 };
      const { calls } = await runCaller<Tally>({ contender, tally: true, ...setup });
      child.send('count');
      return (await once(child, 'message'))[0] / calls;
    });
  const [ours, theirs] = [await load('client'), await load('cockatiel')];
  return {
    work: 'All instances fail, 3 attempts, circuit off',
    result: `${ours.toFixed(2)} requests per call; cockatiel's retry, ${theirs.toFixed(2)}`,
    goal: '1.25',
    met: ours <= 1.25,
  };
}

const ROWS: Record<string, () => Promise<Finding>> = {
  get: () => throughput('Protected GET, 1 KB of JSON', { size: 1000 }, 10),
  full: () =>
    throughput(
      'The same with an interceptor, `auth` and `@Returns`',
      { size: 1000, full: true },
      2,
    ),
  large: () => throughput('Protected GET, 1 MB of JSON', { size: 1_000_000 }, 1),
  ids: () =>
    throughput('The same with 64-bit ids, which axios rounds', { size: 1_000_000, longIds: true }),
  post: () => throughput('Protected POST, 1 KB each way', { body: { text: 'x'.repeat(1000) } }, 1),
  killed: () => lostInstance('One of three instances is killed', 'SIGKILL', 99.9),
  hangs: () => lostInstance('One of three instances hangs', 'SIGSTOP', 99),
  tail: slowTail,
  storm: retryStorm,
};

const suite: Suite = async () => {
  const findings: Finding[] = [];
  for (const name of process.env.ROWS?.split(',') ?? Object.keys(ROWS))
    findings.push(await ROWS[name]!());
  return findings;
};

export default suite;
