import { performance } from 'node:perf_hooks';

/** A sample ends once it has this many milliseconds and this many replies. */
const SAMPLE = { time: 25, replies: 8 };
const SAMPLES_KEPT = 16;
/** The share of a sample for which the event loop must be busy to count as saturated. */
const SATURATED = 0.8;
/** How many milliseconds of work may be started ahead of time. */
const LEAD = 60;
/**
 * While the loop keeps up with the pace, the pace doubles in this many milliseconds. The estimate
 * may be far too high, as when a background job takes whatever time the requests leave.
 */
const DOUBLING = 150;

interface Sample {
  readonly busy: number;
  readonly replies: number;
}

/** The worst sample is left out, since a lone stall says nothing about the requests. */
function costPerReply(samples: readonly Sample[]): number {
  const kept = samples.toSorted((a, b) => b.busy / b.replies - a.busy / a.replies).slice(1);
  const replies = kept.reduce((sum, sample) => sum + sample.replies, 0);
  return replies === 0 ? 0 : kept.reduce((sum, sample) => sum + sample.busy, 0) / replies;
}

/**
 * Starts requests no faster than a saturated process finishes them. A handler that first waits for
 * I/O looks free when it starts, so a whole queue could begin at once and block the loop later.
 * It measures the real event loop, and so takes no time from the injected clock.
 */
export class Pacer {
  /** Milliseconds of work for each request, or 0 while there is no need to pace. */
  private cost: number = 0;
  /** When the work that has been started should be done. */
  private busyUntil: number = 0;
  /** The end of the last lull, or of the last turn so long that it used up the lead. */
  private paceStart: number = 0;
  private lastAsked: number = 0;
  private running: number = 0;
  private samples: Sample[] = [];
  private replies: number = 0;
  private sampleStart: number = performance.now();
  private idleAtSampleStart: number = performance.nodeTiming.idleTime;
  private idleWhenSaturated: number = -Infinity;

  /** @param idleLimit Pacing stops once the loop has idled this long since it was last saturated. */
  constructor(private readonly idleLimit: number) {}

  mayStart(): boolean {
    if (this.cost === 0 || this.forgetIfCalm(performance.nodeTiming.idleTime)) return true;
    const now = performance.now();
    if (now - this.lastAsked >= LEAD) this.paceStart = now;
    this.lastAsked = now;
    // Requests that have ended owe nothing, whatever was expected of them.
    this.busyUntil = Math.min(this.busyUntil, now + this.running * this.cost);
    return this.busyUntil - now < LEAD;
  }

  started(): void {
    this.running++;
    if (this.cost === 0) return;
    const now = performance.now();
    const owed = this.cost / 2 ** ((now - this.paceStart) / DOUBLING);
    this.busyUntil = Math.max(this.busyUntil, now) + owed;
  }

  readonly ended = (): void => {
    if (this.running > 0) this.running--;
    if (++this.replies % SAMPLE.replies !== 0) return;
    const now = performance.now();
    if (now - this.sampleStart >= SAMPLE.time) this.endSample(now);
  };

  private endSample(now: number): void {
    const idle = performance.nodeTiming.idleTime;
    const elapsed = now - this.sampleStart;
    const busy = elapsed - (idle - this.idleAtSampleStart);
    if (busy >= elapsed * SATURATED) this.idleWhenSaturated = idle;
    if (!this.forgetIfCalm(idle)) {
      this.samples = [...this.samples.slice(1 - SAMPLES_KEPT), { busy, replies: this.replies }];
      // A background job can make a rare request look like seconds of work.
      this.cost = Math.min(costPerReply(this.samples), LEAD);
    }
    this.replies = 0;
    this.sampleStart = now;
    this.idleAtSampleStart = idle;
  }

  private forgetIfCalm(idle: number): boolean {
    if (idle - this.idleWhenSaturated < this.idleLimit) return false;
    this.samples = [];
    // What still runs in calm times, such as an event stream, is not waiting for the CPU.
    this.cost = this.running = 0;
    return true;
  }
}
