import { setImmediate } from 'node:timers/promises';
import { callsPerSecond, programInput } from '../harness.js';
import { CONTENDERS, type Door, type Work } from './contenders.js';

const large = Array.from({ length: 500 }, (_, id) => ({
  id,
  name: `item ${id}`,
  tags: ['a', 'b'],
}));
let calls = 0;

const WORK = {
  healthy: async (input) => input,
  // Thrown anew each time, as real failures are.
  failing: async (input) => (++calls % 10 === 0 ? Promise.reject(new Error('failed')) : input),
  open: async () => Promise.reject(new Error('down')),
  // A large argument and result, and a turn of the event loop as real I/O takes.
  large: (input) => setImmediate(input),
} satisfies Record<string, Work>;

export interface Trial {
  contender: keyof typeof CONTENDERS;
  work: keyof typeof WORK;
  door: Door;
  inFlight: number;
}

const { contender, work, door, inFlight } = programInput<Trial>();
const call = await CONTENDERS[contender]({ work: WORK[work], staysOpen: work === 'open' }, door);
const input = work === 'large' ? large : 'small';

const expected = work === 'open' ? 'fallback' : input;
if ((await call(input)) !== expected) throw new Error(`${contender} gave the wrong answer`);
process.send!(await callsPerSecond(() => call(input), inFlight, { warmUp: 400, measure: 600 }));
