// `createFetch`, `HttpService` and streamed clients, each in its own process, against a Node HTTP
// server in another, on loopback. Rates are medians of five rounds with 50 calls in flight; streams, of three.
// `ROW=fetch`, `ROW=http`, `ROW=download` or `ROW=upload` runs one row.
import {
  compare,
  median,
  ratioFinding,
  runProgram,
  startProgram,
  type Finding,
  type Suite,
} from './harness.js';
import type { CallerInput } from './transport/caller.js';
import type { Transfer, TransferInput } from './transport/transfer.js';

const program = (name: string) => new URL(`transport/${name}.js`, import.meta.url);

async function rates(
  url: string,
  ours: CallerInput['contender'],
  theirs: CallerInput['contender'],
) {
  const rate = (contender: CallerInput['contender']) => () =>
    runProgram<number>(program('caller'), { contender, url });
  return compare({ ours: rate(ours), theirs: rate(theirs) }, 5);
}

async function stream(url: string, direction: TransferInput['direction']): Promise<Finding> {
  const memory = { client: [] as number[], undici: [] as number[] };
  const speed = (contender: TransferInput['contender']) => async () => {
    const { megabytesPerSecond, growth } = await runProgram<Transfer>(program('transfer'), {
      contender,
      direction,
      url,
    });
    memory[contender].push(growth);
    return megabytesPerSecond;
  };
  const { ours, theirs } = await compare({ ours: speed('client'), theirs: speed('undici') });
  const [our, their] = [median(memory.client), median(memory.undici)];
  return {
    work: `1 GB streamed ${direction}`,
    result: `${(ours / theirs).toFixed(2)}x plain undici (${ours.toFixed(0)} against ${theirs.toFixed(0)} MB/s); memory grows by ${our.toFixed(0)} MB, against ${their.toFixed(0)} MB`,
    goal: '0.9x, under 50 MB more',
    met: ours / theirs >= 0.9 && our - their < 50,
  };
}

const rows: Record<string, (url: string) => Promise<Finding>> = {
  async fetch(url) {
    const { ours, theirs } = await rates(url, 'createFetch', 'fetchInOpossum');
    return ratioFinding(
      '`createFetch` to a named service, 1 KB',
      ours,
      'fetch in opossum',
      theirs,
      1,
    );
  },
  async http(url) {
    const { ours, theirs } = await rates(url, 'httpByName', 'httpByAddress');
    return ratioFinding(
      '`HttpService` to a named service, 1 KB',
      ours,
      'HttpService to the address',
      theirs,
      0.95,
    );
  },
  download: (url) => stream(url, 'down'),
  upload: (url) => stream(url, 'up'),
};

const suite: Suite = async () => {
  const server = await startProgram<string>(program('server'), {});
  const findings: Finding[] = [];
  try {
    for (const [name, row] of Object.entries(rows))
      if ((process.env.ROW ?? name) === name) findings.push(await row(server.message));
  } finally {
    await server.stop();
  }
  return findings;
};

export default suite;
