import type { PolicyOptions } from 'nestjs-breakwater';
import { setTimeout } from 'node:timers/promises';
import { admin, adminAll } from './admin.js';
import { open, send } from './http.js';
import type { Load } from './load.js';
import type { Random } from './random.js';
import { ALL_ROUTES, PRODUCT_ROUTES } from './routes.js';
import type { Instance, System } from './system.js';
import { Tally } from './tally.js';
import { pause } from './time.js';

const REQUESTS_PER_SECOND = 300;
const IMPATIENT_PERCENT = 10;

const FAULTS = ['killed', 'frozen', 'hung', 'slow', 'garbling'] as const;
/** Ejection steers calls around one bad instance, so some faults strike all three. */
const OUTAGES = ['garbling', 'hung', 'garbling', 'slow', 'killed'] as const;

const OPTIONS: PolicyOptions[] = [
  { timeout: 30 },
  { timeout: '2s' },
  { bulkhead: { maxConcurrent: 2, maxQueue: 5 } },
  { bulkhead: { maxConcurrent: 20, maxQueue: 0 } },
  { bulkhead: { adaptive: true } },
  { bulkhead: false },
  { circuitBreaker: false },
  { circuitBreaker: { openFor: 200, trialCalls: 3, window: '2s' } },
  { circuitBreaker: { consecutiveFailures: 3, slowCall: { duration: 100, rate: 50 } } },
  { retry: { attempts: 4, delay: 0 } },
  { hedge: { after: 'p95' } },
  { rateLimit: { limit: 10, per: '1s', maxWait: 100 } },
  { cache: { scope: 'request' } },
];

const CHANGES: [action: string, body: { options?: PolicyOptions; [field: string]: unknown }][] = [
  ...OPTIONS.map((options): (typeof CHANGES)[number] => ['configure', { options, for: '3s' }]),
  ['force', { state: 'open', for: 500 }],
  ['force', { state: 'closed' }],
  ['release', {}],
  ['reset', {}],
  ['clear', {}],
];

const PAGES = [
  '/health',
  '/metrics',
  '/resilience',
  '/resilience/overview',
  '/resilience/command?key=ProductClient.list',
];
const STREAMS = ['/hystrix.stream', '/turbine.stream'];

/** Load, faults, an operator and viewers, all at once. */
export class Storm {
  readonly events = new Tally();
  /** Answers of the monitoring and admin routes that were not as they should be. */
  readonly wrong: string[] = [];

  constructor(
    private readonly system: System,
    private readonly load: Load,
  ) {}

  /** It leaves every instance healthy and no override in force. */
  async blow(milliseconds: number, random: Random) {
    const rate = await this.load.affordable(REQUESTS_PER_SECOND);
    const until = AbortSignal.timeout(milliseconds);
    await Promise.all([
      this.load.run(ALL_ROUTES, rate, until, IMPATIENT_PERCENT),
      this.breakInstances(random.for('faults'), until),
      this.operate(random.for('operator'), until),
      ...[1, 2, 3].map((viewer) => this.view(random.for(`viewer ${viewer}`), until)),
    ]);
    await adminAll(this.system, 'clear');
  }

  private async breakInstances(random: Random, until: AbortSignal) {
    const faults = random.deck(FAULTS);
    for (let round = 0; !until.aborted; round++) {
      const outage = OUTAGES[round % OUTAGES.length]!;
      await this.strike(() => outage, random.between(1000, 2000));
      await pause(random.between(200, 1500), until);
      if (until.aborted) return;
      const spared = random.pick(this.system.products);
      await this.strike(
        (instance) => (instance === spared ? undefined : faults.next().value),
        random.between(1000, 2000),
      );
    }
  }

  private strike(choose: (instance: Instance) => (typeof FAULTS)[number] | undefined, ms: number) {
    const struck = this.system.products.map(async (instance) => {
      const fault = choose(instance);
      if (fault === undefined) return;
      this.events.add(fault);
      if (fault === 'frozen') return instance.freeze(ms);
      await (fault === 'killed' ? instance.kill() : instance.become(fault));
      await setTimeout(ms);
      return fault === 'killed' ? instance.start() : instance.become('healthy');
    });
    return Promise.all(struck);
  }

  private async operate(random: Random, until: AbortSignal) {
    const changes = random.deck(CHANGES);
    while (!until.aborted) {
      const [key, route] = random.pick(Object.entries(PRODUCT_ROUTES));
      const [action, body] = changes.next().value;
      const repeatsWrite = route.writes && (body.options?.retry ?? body.options?.hedge);
      const reply = await admin(this.system, action, { key, ...body });
      this.events.add('option changes');
      if (reply.status !== (repeatsWrite ? 400 : 200))
        this.wrong.push(`${action} ${key} ${JSON.stringify(body)}: ${JSON.stringify(reply)}`);
      await pause(random.between(20, 200), until);
    }
  }

  private async view(random: Random, until: AbortSignal) {
    const paths = random.deck([...PAGES, ...STREAMS]);
    while (!until.aborted) {
      const path = paths.next().value;
      const url = this.system.url + path;
      const stay = () => pause(random.between(0, 800), until);
      this.events.add('viewers');
      const status = STREAMS.includes(path)
        ? await watchStream(url, random.chance(50), stay)
        : (await send(url)).status;
      if (status !== 200) this.wrong.push(`${path}: ${status}`);
      await pause(random.between(0, 200), until);
    }
  }
}

async function watchStream(url: string, reads: boolean, stay: () => Promise<void>) {
  const stream = await open(url);
  if (reads) stream.resume();
  await stay();
  stream.destroy();
  return stream.statusCode;
}
