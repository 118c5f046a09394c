// Our balancer with default options, beside a real HAProxy (balancing/haproxy.cfg) on the same work.
// `ROWS=slow,flaky npm run bench -- balancing` runs only those rows, and `ROUNDS=3` fewer cold starts.
import { rollOut, type Route } from '../soak/rollout.js';
import { startTcpFront } from '../soak/tcp-front.js';
import {
  startHaproxy,
  startOurs,
  startRotation,
  type Caller,
  type StartCaller,
} from './balancing/callers.js';
import {
  answers,
  fails,
  hangs,
  healthy,
  realShare,
  sharesOf,
  startInstance,
  steadily,
  takes,
  trial,
  type Behaviour,
} from './balancing/trial.js';
import { callsPerSecond, median, perSecond, type Finding, type Suite } from './harness.js';

const ROUNDS = Number(process.env.ROUNDS ?? 20);
const CONNECTION_AGE = 60;

const percent = (share: number) => `${(share * 100).toFixed(1)}%`;
const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

/** Both at once, each with instances of its own, so that noise hits them alike. */
function both<T>(measure: (startCaller: StartCaller) => Promise<T>) {
  return Promise.all([measure(startOurs), measure(startHaproxy)]);
}

/** The share of real answers, and the largest share of the requests that an instance got. */
function coldStart(
  startCaller: StartCaller,
  behaviours: Behaviour[],
  calls: number,
  method: 'get' | 'post' = 'get',
) {
  return trial(startCaller, behaviours, async (caller, instances) => {
    let real = 0;
    const work = async () => (real = await realShare(() => caller[method]({}), calls));
    const busiest = Math.max(...(await sharesOf(instances, work)));
    return { real, busiest };
  });
}

const describeReal = (reals: number[]) =>
  `${percent(mean(reals))} real (worst ${percent(Math.min(...reals))})`;

async function realAnswers(
  work: string,
  goal: number,
  behaviours: Behaviour[],
  calls: number,
  method?: 'post',
): Promise<Finding> {
  const [ours, theirs]: [number[], number[]] = [[], []];
  while (ours.length < ROUNDS) {
    const round = await both((startCaller) => coldStart(startCaller, behaviours, calls, method));
    ours.push(round[0].real);
    theirs.push(round[1].real);
  }
  return {
    work,
    result: `${describeReal(ours)}; HAProxy ${describeReal(theirs)}; ${ROUNDS} cold starts of ${calls} calls`,
    goal: `${percent(goal)} in each`,
    met: Math.min(...ours) >= goal,
  };
}

async function slowInstance(): Promise<Finding> {
  const [ours, theirs] = await both((startCaller) =>
    trial(startCaller, [takes(200), healthy, healthy], async (caller, [slow]) => {
      const times = (await steadily(() => caller.get(), 25, 20)).toSorted((a, b) => a - b);
      return { share: slow!.requests / times.length, p95: times[Math.ceil(times.length * 0.95)]! };
    }),
  );
  const describe = ({ share, p95 }: typeof ours) =>
    `${percent(share)} go to it, p95 ${p95.toFixed(0)} ms`;
  return {
    work: 'One of three takes 200 ms, the others 10 ms; 25 calls a second',
    result: `${describe(ours)}; HAProxy ${describe(theirs)}`,
    goal: 'under 5%',
    met: ours.share < 0.05,
  };
}

/**
 * Failures come back before successes, so by chance half of the first 20 results may be failures,
 * and open the circuit. Two more callers tell that apart from what the balancer does. In each round
 * all four meet the same run of luck.
 */
async function allFail(): Promise<Finding> {
  const calls = 500;
  const withoutCircuit: StartCaller = (urls) => startOurs(urls, { circuitBreaker: false });
  const sides = [startOurs, startHaproxy, startRotation, withoutCircuit];
  const reals: number[][] = sides.map(() => []);
  let busiest = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const draws = Array.from({ length: calls }, Math.random);
    const results = await Promise.all(
      sides.map((startCaller) => {
        let turn = 0;
        const behaviour = fails(0.2, () => draws[turn++ % calls]!);
        return coldStart(startCaller, Array(6).fill(behaviour), calls, 'post');
      }),
    );
    results.forEach(({ real }, side) => reals[side]!.push(real));
    busiest = Math.max(busiest, results[0]!.busiest);
  }
  const [ours, theirs, rotation, alone] = reals as [number[], number[], number[], number[]];
  const withOpenings = (shares: number[]) =>
    `${describeReal(shares)}, circuit opened in ${shares.filter((share) => share < 0.5).length}`;
  return {
    work: 'All six fail a fifth of their POSTs',
    result: `${withOpenings(ours)}; HAProxy ${describeReal(theirs)}; blind rotation behind the same circuit ${withOpenings(rotation)}; ours with no circuit ${describeReal(alone)}; our busiest instance got ${percent(busiest)} at most; ${ROUNDS} cold starts of ${calls} calls`,
    goal: 'the 80% of blind rotation with no circuit, within a point; none gets twice its share',
    met: mean(ours) >= 0.79 && busiest < 2 / 6,
  };
}

/** It heals just after its second ejection, which is the worst moment. */
async function healing(): Promise<Finding> {
  const [ours, theirs] = await both((startCaller) =>
    trial(startCaller, [answers(500), healthy, healthy], async (caller, instances) => {
      const shareOver = async (seconds: number) =>
        (await sharesOf(instances, () => steadily(() => caller.get(), 25, seconds)))[0]!;
      await shareOver(11);
      instances[0]!.behave = healthy;
      let seconds = 1;
      while ((await shareOver(1)) < 0.3 && seconds < 40) seconds++;
      return seconds;
    }),
  );
  return {
    work: 'An instance heals: the time until it has 30% of the calls',
    result: `${ours} s; HAProxy ${theirs} s`,
    goal: '30 s',
    met: ours <= 30,
  };
}

async function newInstance(): Promise<Finding> {
  const instances = await Promise.all([healthy, healthy, healthy].map(startInstance));
  const ports = instances.slice(1).map(({ port }) => port);
  const front = await startTcpFront(ports);
  const caller = await startOurs([front.url]);
  // Bursts, so that several connections are in use.
  const burst = () => Promise.all(Array.from({ length: 12 }, () => caller.get()));
  const shareOver = async (seconds: number) =>
    (await sharesOf(instances, () => steadily(burst, 2, seconds)))[0]!;
  await shareOver(2);
  ports.push(instances[0]!.port);
  let seconds = 5;
  while ((await shareOver(5)) < 0.25 && seconds <= 2 * CONNECTION_AGE) seconds += 5;
  await caller.stop();
  for (const part of [front, ...instances]) part.stop();
  return {
    work: 'A third instance behind one TCP address: the time until it has a quarter of the calls',
    result: `${seconds} s`,
    goal: `${2 * CONNECTION_AGE} s`,
    met: seconds <= 2 * CONNECTION_AGE,
  };
}

async function oneLost(how: 'killed' | 'hung', goal: number): Promise<Finding> {
  const [ours, theirs] = await both((startCaller) =>
    trial(startCaller, [healthy, healthy, healthy], (caller, [victim]) => {
      setTimeout(() => (how === 'killed' ? victim!.stop() : (victim!.behave = hangs)), 500);
      return realShare(() => caller.get(), 3000);
    }),
  );
  return {
    work: `One of three is ${how}`,
    result: `${percent(ours)} real; HAProxy ${percent(theirs)}`,
    goal: percent(goal),
    met: ours >= goal,
  };
}

async function rollout(route: Route): Promise<Finding> {
  const { requests, lost, repeated } = await rollOut(startOurs, route, ROUNDS);
  return {
    work: `${ROUNDS} rolling restarts of three processes under GETs and POSTs, ${route}`,
    result: `${lost.length} of ${requests} lost, ${repeated} repeated ${lost[0] ?? ''}`.trim(),
    goal: 'none',
    met: lost.length + repeated === 0,
  };
}

/** The instances are paths on one server, so that only their number differs. */
async function manyInstances(): Promise<Finding> {
  const server = await startInstance(answers(200));
  const callers: Caller[] = [];
  for (const length of [3, 500])
    callers.push(await startOurs(Array.from({ length }, (_, index) => `${server.url}/${index}`)));
  const rates: number[][] = [[], []];
  for (let round = 0; round < 3; round++) {
    for (const [side, caller] of callers.entries())
      rates[side]!.push(await callsPerSecond(() => caller.get(), 10));
  }
  await Promise.all(callers.map((caller) => caller.stop()));
  server.stop();
  const [few, many] = rates.map(median) as [number, number];
  return {
    work: 'Calls to 500 instances, against 3',
    result: `${(many / few).toFixed(2)}x (${perSecond(many)} against ${perSecond(few)})`,
  };
}

type Rows = Record<string, () => Promise<Finding>>;

/** These mostly wait, so they run beside the others. */
const QUIET_ROWS: Rows = { slow: slowInstance, heals: healing, joins: newInstance };
const BUSY_ROWS: Rows = {
  throttled: () =>
    realAnswers('One of three answers 429', 0.995, [answers(429), healthy, healthy], 500),
  flaky: () =>
    realAnswers(
      'One of three fails a quarter of its POSTs',
      0.99,
      [fails(0.25), healthy, healthy],
      1000,
      'post',
    ),
  all: allFail,
  most: () =>
    realAnswers('Three of four answer 500', 0.95, [...Array(3).fill(answers(500)), healthy], 500),
  killed: () => oneLost('killed', 0.999),
  hung: () => oneLost('hung', 0.99),
  direct: () => rollout('direct'),
  behind: () => rollout('behind one TCP address'),
  many: manyInstances,
};

function wanted(rows: Rows) {
  const names = process.env.ROWS?.split(',');
  return Object.entries(rows).flatMap(([name, row]) => (!names || names.includes(name) ? row : []));
}

const suite: Suite = async () => {
  const quiet = Promise.all(wanted(QUIET_ROWS).map((row) => row()));
  const busy: Finding[] = [];
  for (const row of wanted(BUSY_ROWS)) busy.push(await row());
  return [...(await quiet), ...busy];
};
export default suite;
