// Memory is the heap plus array buffers, after a full collection. The idle figure is the growth
// from making 2,000 commands and calling each once. Boot times follow one warm-up boot.
import { compare, runProgram, type Suite } from './harness.js';

const PROGRAM = new URL('footprint/program.js', import.meta.url);
const run = (measure: string, size?: number) =>
  runProgram<[number, number]>(PROGRAM, { measure, size });
const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(2)} MB`;

export default (async () => {
  const [early, late] = await run('growth');
  const [idleBytes, timers] = await run('idle');
  const { few, many } = await compare({
    few: async () => (await run('boot', 200))[0],
    many: async () => (await run('boot', 2000))[0],
  });
  return [
    {
      work: 'Memory after 1 million and 10 million calls, a tenth failing',
      result: `${megabytes(early)} and ${megabytes(late)}`,
      goal: 'flat',
      met: late - early < 2 ** 19,
    },
    {
      work: 'An idle command',
      result: `${(idleBytes / 1024).toFixed(1)} KB, ${timers} timers`,
      goal: 'under 16 KB, no timer',
      met: idleBytes < 16 * 1024 && timers === 0,
    },
    {
      work: 'Boot with 200 and 2,000 commands',
      result: `${few.toFixed(0)} ms and ${many.toFixed(0)} ms`,
      goal: 'at most 10x',
      met: many / few <= 10,
    },
  ];
}) satisfies Suite;
