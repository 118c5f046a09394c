// Runs the sample system under load and faults, on loopback, and checks what is left of it.
//
//   npm run soak [-- <length, such as 45s or 10m> [seed]]
//
// The length is the time under load. Starting, resting, stopping and the rollouts add a minute or more.
// The seed fixes every choice of route, fault and option, though not how they interleave.
import * as answers from './checks/answers.js';
import type { Check } from './checks/check.js';
import { checkIsolation } from './checks/isolation.js';
import { checkHeap, checkSlots, checkSockets, rest } from './checks/leaks.js';
import { checkRecovery } from './checks/recovery.js';
import { checkRollout } from './checks/rollout.js';
import { checkShutdown } from './checks/shutdown.js';
import { Load } from './load.js';
import { Random } from './random.js';
import { Storm } from './storm.js';
import { startSystem } from './system.js';

const SHORTEST = 30_000;
const LONGEST = 3_600_000;
const SHARES = { warmUp: 0.2, storm: 0.55, isolation: 0.25 };
/** The default length has 20 restarts in each rollout. */
const LENGTH_PER_RESTART = 30_000;
const FAULTS_SHOWN = 5;

function quit(reason: string): never {
  console.error(reason);
  process.exit(1);
}

function parseLength(text: string) {
  const [, amount, unit] = /^(\d+)(s|m)$/.exec(text) ?? [];
  const length = Number(amount) * (unit === 'm' ? 60_000 : 1000);
  if (length >= SHORTEST && length <= LONGEST) return length;
  return quit(`The length must be from 30s to 60m, but is "${text}"`);
}

async function* soak(length: number, random: Random): AsyncGenerator<Check> {
  const system = await startSystem(random);
  const load = new Load(system, random.for('load'));
  const storm = new Storm(system, load);
  const atBoot = await system.vitals();

  await storm.blow(Math.round(length * SHARES.warmUp), random.for('warm-up'));
  const warm = await rest(system, atBoot);
  await storm.blow(Math.round(length * SHARES.storm), random.for('storm'));
  yield answers.checkStorm(storm, system);
  yield await checkRecovery(system, load);
  yield await checkIsolation(system, load, length * SHARES.isolation);

  const atEnd = await rest(system, atBoot);
  yield answers.checkAnswers(load.results, atEnd);
  yield checkHeap(warm, atEnd);
  yield checkSockets(atBoot, atEnd);
  yield await checkSlots(system);

  yield await checkShutdown(system, load);
  yield answers.checkWrites(load.results, system);
  yield answers.checkUnhandled(system);

  const restarts = Math.max(3, Math.round(length / LENGTH_PER_RESTART));
  yield await checkRollout('direct', restarts);
  yield await checkRollout('behind one TCP address', restarts);
}

const [lengthText = '10m', seed = '1'] = process.argv.slice(2);
const length = parseLength(lengthText);
// Exiting ends the child processes too.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => quit(`Stopped by ${signal}`));
setTimeout(() => quit('The soak is stuck'), length * 1.5 + 360_000);

console.log(`Soaking for ${lengthText} with seed ${seed}`);
let failed = false;
for await (const { name, figures, faults } of soak(length, new Random(seed))) {
  failed ||= faults.length > 0;
  console.log(`${faults.length > 0 ? 'FAIL' : 'ok  '}  ${name.padEnd(43)}  ${figures}`);
  for (const fault of faults.slice(0, FAULTS_SHOWN)) console.log(`        ${fault}`);
  if (faults.length > FAULTS_SHOWN) console.log(`        and ${faults.length - FAULTS_SHOWN} more`);
}
process.exit(failed ? 1 : 0);
