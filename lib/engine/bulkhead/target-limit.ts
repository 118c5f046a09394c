export const MIN_LIMIT = 2;
/** A round has this many results, or one for each slot if that is more. */
const MIN_SAMPLES = 10;
/** The target is at least this multiple of the dependency's own latency, so that it is kept busy. */
const HEADROOM = 1.25;
/** The most that one round may multiply or divide the limit by. */
const MAX_STEP = 2;
/** While more load leaves latency within this multiple of the dependency's own, the limit grows fast. */
const FLAT = 1.1;
const FAST_GROWTH = 1.5;
/** If the load fell to the first share and latency not to the second, load is not what slows calls. */
const CLEARLY_LESS_LOAD = 0.75;
const CLEARLY_FASTER = 0.87;

interface Round {
  readonly load: number;
  readonly latency: number;
}

/**
 * A limit that holds latency at a target. Behind a queue, latency is proportional to load (Little's
 * law), so each round of results says directly which load would meet the target.
 */
export class TargetLimit {
  private estimate: number;
  /** The lowest latency of any round: what the dependency needs with no queue, or more. */
  private ownLatency: number = Infinity;
  /** The round that first missed the target, while it is still missed. */
  private missed: Round | undefined = undefined;
  private lastLoad: number = Infinity;
  private rounds: number = 0;
  private samples: number = 0;
  private loads: number = 0;
  private latencies: number = 0;
  private squares: number = 0;

  constructor(
    private readonly target: number,
    timePerCall: number,
  ) {
    this.estimate = Math.max(MIN_LIMIT, target / timePerCall);
  }

  get value(): number {
    return Math.round(this.estimate);
  }

  /** The first round alone proves nothing: it may have met the tail of a backlog. */
  isAlwaysSlowerThan(latency: number): boolean {
    return this.rounds > 1 && this.ownLatency > latency;
  }

  recordSuccess(latency: number, load: number): void {
    this.loads += load;
    this.latencies += latency;
    this.squares += latency * latency;
    if (++this.samples < Math.max(MIN_SAMPLES, this.estimate)) return;
    // Each call weighs as much as it took, or instant answers from a cache would hide the queue.
    this.adjust({ load: this.loads / this.samples, latency: this.squares / this.latencies || 0 });
    this.samples = this.loads = this.latencies = this.squares = 0;
  }

  private adjust(round: Round): void {
    const { load, latency } = round;
    if (latency < this.ownLatency || this.isSlowAtAnyLoad(round)) this.ownLatency = latency;
    const target = Math.max(this.target, this.ownLatency * HEADROOM);
    const fitting = load * Math.max(1 / MAX_STEP, Math.min(MAX_STEP, target / latency));
    if (latency <= target) {
      const isFlat = load > this.lastLoad * FLAT && latency < this.ownLatency * FLAT;
      this.missed = undefined;
      this.estimate = Math.max(this.estimate, fitting, isFlat ? load * FAST_GROWTH : 0);
    } else {
      if (this.missed === undefined || load >= this.missed.load) this.missed = round;
      this.estimate = Math.max(MIN_LIMIT, Math.min(this.estimate, fitting));
    }
    this.lastLoad = load;
    this.rounds++;
  }

  private isSlowAtAnyLoad({ load, latency }: Round): boolean {
    const { missed } = this;
    if (missed === undefined || latency <= missed.latency * CLEARLY_FASTER) return false;
    return load <= Math.max(MIN_LIMIT, missed.load * CLEARLY_LESS_LOAD);
  }
}
