import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

/** One line of the report. */
export interface Finding {
  work: string;
  /** What was measured, with the peer's figure beside ours. */
  result: string;
  goal?: string;
  met?: boolean;
}

/** The default export of each `*.bench.ts`. */
export type Suite = () => Promise<Finding[]>;

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!;
}

/** Starts a program in a process of its own and waits for its first message. */
export async function startProgram<Message>(program: URL, input: unknown) {
  const child = fork(fileURLToPath(program), [JSON.stringify(input)], {
    execArgv: ['--expose-gc'],
  });
  const exited = once(child, 'exit');
  const [message] = await Promise.race([
    once(child, 'message'),
    exited.then(([code]) => Promise.reject(new Error(`${program.pathname} exited with ${code}`))),
  ]);
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  return { message: message as Message, child, stop };
}

/** Runs a program until it reports, so that no contender warms or pollutes another's process. */
export async function runProgram<Message>(program: URL, input: unknown) {
  const { message, stop } = await startProgram<Message>(program, input);
  await stop();
  return message;
}

/** In a program: what the suite passed. The program also ends when the suite does. */
export function programInput<Input>() {
  process.once('disconnect', () => process.exit());
  return JSON.parse(process.argv[2]!) as Input;
}

/** Takes turns between the contenders, so that noise hits them alike, and gives each one's median. */
export async function compare<Name extends string>(
  contenders: Record<Name, () => Promise<number>>,
  rounds = 3,
) {
  const entries = Object.entries(contenders) as [Name, () => Promise<number>][];
  const samples = entries.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, measure]] of entries.entries()) samples[index]!.push(await measure());
  }
  return Object.fromEntries(
    entries.map(([name], index) => [name, median(samples[index]!)]),
  ) as Record<Name, number>;
}

/** Keeps `inFlight` calls going for a while, after a warm-up. */
export async function callsPerSecond(
  call: () => unknown,
  inFlight: number,
  { warmUp = 500, measure = 1000 } = {},
) {
  const run = async (duration: number) => {
    const start = performance.now();
    let calls = 0;
    let stride = 1;
    let done = false;
    const loop = async () => {
      while (!done) {
        await call();
        // Reading the clock costs as much as a tenth of a fast call.
        if (++calls % stride !== 0) continue;
        done = performance.now() - start >= duration;
        if (calls === 10_000) stride = 100;
      }
    };
    await Promise.all(Array.from({ length: inFlight }, loop));
    return (calls / (performance.now() - start)) * 1000;
  };
  await run(warmUp);
  return run(measure);
}

export function perSecond(rate: number) {
  return `${Math.round(rate).toLocaleString('en-US')}/s`;
}

/** Our rate beside a peer's, against a goal for their ratio. */
export function ratioFinding(
  work: string,
  ours: number,
  peer: string,
  theirs: number,
  goal?: number,
): Finding {
  const result = `${(ours / theirs).toFixed(2)}x ${peer} (${perSecond(ours)} against ${perSecond(theirs)})`;
  return goal === undefined
    ? { work, result }
    : { work, result, goal: `${goal}x`, met: ours / theirs >= goal };
}
