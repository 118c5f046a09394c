// The optional policies, each trial in its own process and on a manual clock, so that the figures
// do not depend on the machine.
// - Adaptive limit: calls arrive at random, at three times a modelled provider's capacity, from a
//   cold start. After 20 s the capacity halves for 20 s more. The figure is the answers in time as
//   a share of the capacity, from 3 s on; the first 3 s are reported apart. Other options are the
//   defaults. The models are in policies/provider-model.ts.
// - staleOnError: 100 warm keys are read 10,000 times during a 100 s outage of errors and hangs.
// - Memory: heap and array buffers after a full collection, at a tenth of the keys and at all.
import { runProgram, type Finding, type Suite } from './harness.js';
import type { Goodput, Memory, Model, Trial } from './policies/trials.js';

const PROVIDERS: Record<Model, string> = {
  sharing: 'shares its time past capacity',
  thrashing: 'loses throughput past capacity',
  noisy: 'has noisy latency and ignores aborts',
};

const run = <Result>(trial: Trial) =>
  runProgram<Result>(new URL('policies/trials.js', import.meta.url), trial);
const percent = (share: number) => `${(share * 100).toFixed(1)}%`;
const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

async function adaptive(model: Model): Promise<Finding> {
  const ours = await run<Goodput>({ name: 'overload', model, adaptive: true });
  const plain = await run<Goodput>({ name: 'overload', model, adaptive: false });
  return {
    work: `3x overload, then half the capacity; the provider ${PROVIDERS[model]}`,
    result: `${percent(ours.settled)} of capacity with \`adaptive\` against ${percent(plain.settled)} by default; in the first 3 s, ${percent(ours.cold)} against ${percent(plain.cold)}`,
    goal: '90%, and ahead of the default',
    met: ours.settled >= 0.9 && ours.settled > plain.settled,
  };
}

async function outage(): Promise<Finding> {
  const real = await run<number>({ name: 'outage' });
  return {
    work: 'An outage with `staleOnError` and a warm cache',
    result: `${percent(real)} real data`,
    goal: '100%',
    met: real === 1,
  };
}

async function memory(name: 'partitions' | 'cache', keys: number): Promise<Finding> {
  const { early, late } = await run<Memory>({ name, keys });
  return {
    work: `${keys.toLocaleString('en-US')} ${name === 'cache' ? 'cache' : 'partition'} keys`,
    result: `${megabytes(early)} held after a tenth of them, ${megabytes(late)} after all`,
    goal: 'under 0.5 MB of growth',
    met: late - early < 2 ** 19,
  };
}

const suite: Suite = async () => {
  const findings: Finding[] = [];
  for (const model of Object.keys(PROVIDERS) as Model[]) findings.push(await adaptive(model));
  return [
    ...findings,
    await outage(),
    await memory('partitions', 100_000),
    await memory('cache', 1_000_000),
  ];
};

export default suite;
