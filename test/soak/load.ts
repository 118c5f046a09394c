import { send, type SendOptions } from './http.js';
import { ID_HEADER } from './programs/messages.js';
import type { Random } from './random.js';
import { isShed, PRODUCT_ROUTES, type Route, type Verdict } from './routes.js';
import type { System } from './system.js';
import { pause } from './time.js';

const MOST_IN_FLIGHT = 250;
/** Of what the machine can serve. Near all of it, latency would tell only of the queue for the CPU. */
const UTILISATION = 0.4;
const LOWEST_RATE = 100;

export interface Result {
  id: string;
  route: Route;
  verdict: Verdict | 'wrong' | 'lost' | 'hung up';
  milliseconds: number;
  /** What came back, if it was wrong or lost. */
  evidence?: string;
}

interface Manner {
  hangUpAfter?: number;
  deadline?: number;
}

/** The callers of the order service. */
export class Load {
  readonly results: Result[] = [];
  private sent = 0;
  private runs = 0;

  constructor(
    private readonly system: System,
    private readonly random: Random,
  ) {}

  async call(route: Route, { hangUpAfter, deadline }: Manner = {}) {
    const id = `r${this.sent++}`;
    const options: SendOptions = {
      headers: { [ID_HEADER]: id, ...(deadline && { 'x-request-timeout': String(deadline) }) },
      json: route.writes && { id },
      signal: hangUpAfter === undefined ? undefined : AbortSignal.timeout(hangUpAfter),
    };
    const start = performance.now();
    const outcome = await send(this.system.url + route.path(id), options).then(
      (reply) => {
        const verdict = isShed(reply) ? 'refused' : route.judge(reply, id, this.system.catalogue);
        return verdict ? { verdict } : { verdict: 'wrong', evidence: JSON.stringify(reply) };
      },
      (error) =>
        options.signal?.aborted
          ? { verdict: 'hung up' }
          : { verdict: 'lost', evidence: `${error}` },
    );
    const result = { id, route, milliseconds: performance.now() - start, ...outcome } as Result;
    this.results.push(result);
    return result;
  }

  /** The wanted requests a second, or fewer on a machine that is too slow or too busy for them. */
  async affordable(wanted: number) {
    const routes = this.random.for('capacity').deck(Object.values(PRODUCT_ROUTES));
    const second = AbortSignal.timeout(1000);
    const before = this.sent;
    const caller = async () => {
      while (!second.aborted) await this.call(routes.next().value);
    };
    await Promise.all(Array.from({ length: 8 }, caller));
    return Math.min(wanted, Math.max(LOWEST_RATE, Math.round((this.sent - before) * UTILISATION)));
  }

  /**
   * Sends at a steady rate, however slow the answers are, and then waits for them all.
   * @param impatient The percentage of callers who hang up, and also of those who set a deadline.
   */
  async run(routes: Route[], perSecond: number, until: AbortSignal, impatient = 0) {
    const random = this.random.for(`run ${this.runs++}`);
    const calls: Promise<Result>[] = [];
    let inFlight = 0;
    for (let due = performance.now(); !until.aborted; due += 1000 / perSecond) {
      const route = random.pick(routes);
      const manner = {
        hangUpAfter: random.chance(impatient) ? random.between(1, 100) : undefined,
        deadline: random.chance(impatient) ? random.between(1, 400) : undefined,
      };
      if (inFlight < MOST_IN_FLIGHT) {
        inFlight++;
        calls.push(this.call(route, manner).finally(() => inFlight--));
      }
      await pause(Math.max(0, due - performance.now()), until);
    }
    return Promise.all(calls);
  }
}

export function describe({ route, id, verdict, evidence = '' }: Result) {
  return `${route.path(id)} (${id}): ${verdict} ${evidence}`;
}
