// Keeps 50 calls in flight through one contender.
import { callsPerSecond, programInput } from '../harness.js';
import { contenders, type Setup } from './contenders.js';

export interface CallerInput extends Setup {
  contender: keyof typeof contenders;
  warmUp: number;
  measure: number;
  /** Report a `Tally`, not a rate. */
  tally?: boolean;
  /** The signal that one instance's process gets, a second into the measurement. */
  fault?: { pid: number; signal: NodeJS.Signals };
}

export interface Tally {
  calls: number;
  answered: number;
  p99: number;
}

const IN_FLIGHT = 50;
const input = programInput<CallerInput>();
const { warmUp, measure, fault } = input;
const call = await contenders[input.contender](input);

async function tally(duration: number): Promise<Tally> {
  const end = performance.now() + duration;
  const latencies: number[] = [];
  let answered = 0;
  const loop = async () => {
    for (let start; (start = performance.now()) < end;) {
      // The pause keeps a contender that refuses at once from inflating its own count of calls.
      await call().then(
        () => answered++,
        () => new Promise((resolve) => setTimeout(resolve, 5)),
      );
      latencies.push(performance.now() - start);
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, loop));
  latencies.sort((a, b) => a - b);
  const calls = latencies.length;
  return { calls, answered, p99: latencies[Math.floor(calls * 0.99)]! };
}

if (input.tally) {
  await tally(warmUp);
  if (fault) setTimeout(() => process.kill(fault.pid, fault.signal), 1000);
  process.send!(await tally(measure));
} else {
  process.send!(await callsPerSecond(call, IN_FLIGHT, { warmUp, measure }));
}
