import type { Cluster, Redis } from 'ioredis';
import { AsyncResource } from 'node:async_hooks';
import { SystemClock, type Timer } from '../engine/index.js';
import { PATIENCE, type Reply, type Topics } from './exchange.js';
import { keysOf, VERSION } from './format.js';
import type { Replica } from './replica.js';
import { SCRIPT } from './script.js';

const COMMAND = `breakwaterExchangeV${VERSION}`;
/** A change needs one exchange to reach Redis and one to leave it, well within a second. */
const INTERVAL = 250;
/** The most that Redis can delay a boot or a shutdown. */
const LONGEST_WAIT = 1000;

type Scripted = Record<typeof COMMAND, (...keysAndRequest: string[]) => Promise<string>>;

/** Runs the exchange with Redis, one at a time, so that nothing piles up while Redis is away. */
export class Link {
  private readonly keys: string[];
  private topics: Topics | undefined = undefined;
  private timer: Timer | undefined = undefined;
  /** Stands for the exchange in flight. A reply to any other is dropped. */
  private inFlight: object | undefined = undefined;
  private isHurried: boolean = false;
  private isReportedDown: boolean = false;
  private onSettled: () => void = () => {};

  constructor(
    private readonly client: Redis | Cluster,
    private readonly replica: Replica,
  ) {
    this.keys = keysOf(replica.fleet);
  }

  /** Resolves when what Redis holds is in force, or when it is not worth waiting for. */
  start(topics: Topics): Promise<void> {
    this.topics = topics;
    this.client.defineCommand(COMMAND, { lua: SCRIPT, numberOfKeys: this.keys.length });
    // Also ends the wait for an exchange that ioredis forgot when its connection broke.
    this.client.on('ready', this.exchangeNow);
    const settled = new Promise<void>((resolve) => (this.onSettled = resolve));
    if (this.client.status === 'wait') this.client.connect().catch(() => {});
    this.exchangeNow();
    return this.briefly(settled);
  }

  /** In real time, since nobody advances a test's clock while the app boots or closes. */
  async briefly(work: Promise<unknown>): Promise<void> {
    let timer: Timer | undefined;
    const limit = new Promise<void>((resolve) => {
      timer = new SystemClock().setTimer(resolve, LONGEST_WAIT);
    });
    await Promise.race([work, limit]);
    timer?.cancel();
  }

  hurry(): void {
    if (this.inFlight !== undefined) this.isHurried = true;
    else if (this.replica.isConnected) this.exchangeNow();
  }

  stop(): void {
    this.client.off('ready', this.exchangeNow);
    this.timer?.cancel();
    this.topics = this.inFlight = undefined;
    this.replica.isConnected = false;
  }

  // Bound, so that the loop never inherits the context of a request that hurried it.
  private readonly exchangeNow = AsyncResource.bind((): void => {
    if (this.topics !== undefined) void this.exchange(this.topics);
  });

  private async exchange(topics: Topics): Promise<void> {
    const { clock } = this.replica;
    const exchange = (this.inFlight = { isOverdue: false });
    const giveUp = (): void => {
      exchange.isOverdue = true;
      this.reportDown(`no answer in ${PATIENCE} ms`);
    };
    this.isHurried = false;
    // In two steps, so that a reply which a stalled event loop has left unread is read first.
    this.after(PATIENCE / 2, () => this.after(PATIENCE / 2, giveUp));
    // A command in the offline queue would make the user's `quit()` wait for Redis to come back.
    if (this.client.status !== 'ready' && this.client.status !== 'end') return;
    try {
      const sentAt = clock.now();
      const reply = await this.send(topics, sentAt);
      if (this.inFlight !== exchange) return;
      if (!exchange.isOverdue) this.receive(topics, reply, sentAt);
    } catch (error) {
      if (this.inFlight !== exchange) return;
      this.reportDown((error as Error).message);
    }
    this.inFlight = undefined;
    if (this.isHurried) return this.exchangeNow();
    this.onSettled();
    // The jitter keeps any one replica from always being the first to ask for a trial.
    this.after(INTERVAL * (0.8 + 0.4 * clock.random()), this.exchangeNow);
  }

  private async send({ overrides, circuits, view }: Topics, now: number): Promise<Reply> {
    const { id, redisTime, isConnected } = this.replica;
    const request = JSON.stringify({
      replica: id,
      checkTypes: !isConnected,
      sentAt: redisTime.isKnown ? redisTime.fromLocal(now) : undefined,
      overrides: overrides.ask(now),
      circuits: circuits.ask(now),
      view: view.ask(now),
    });
    const reply = await (this.client as unknown as Scripted)[COMMAND](...this.keys, request);
    return JSON.parse(reply) as Reply;
  }

  private receive({ overrides, circuits, view }: Topics, reply: Reply, sentAt: number): void {
    const { replica } = this;
    // The first exchange only learns the time, as far as circuits and the view are concerned.
    if (!replica.redisTime.isKnown) this.isHurried = true;
    replica.redisTime.observe(sentAt, reply.now, replica.clock.now());
    replica.isConnected = true;
    if (this.isReportedDown) replica.say('log', 'Redis answers again');
    this.isReportedDown = false;
    for (const key of reply.deleted ?? [])
      replica.say('warn', `the key ${key} did not hold a hash, and was deleted`);

    const exchange = { sentAt, ranAt: reply.now };
    overrides.hear(reply.overrides, exchange);
    if (reply.circuits) circuits.hear(reply.circuits, exchange);
    if (reply.view) view.hear(reply.view, exchange);
  }

  private reportDown(cause: string): void {
    this.replica.isConnected = false;
    if (this.isReportedDown) return;
    this.isReportedDown = true;
    this.replica.say('warn', `Redis is unavailable (${cause}); this replica carries on alone`);
  }

  private after(delay: number, callback: () => void): void {
    this.timer?.cancel();
    if (this.topics) this.timer = this.replica.clock.setBackgroundTimer(callback, delay);
  }
}
