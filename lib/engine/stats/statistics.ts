import { COUNTERS, Outcome, type Activity } from '../counters.js';
import type { StateChangeEvent } from '../events.js';
import { RollingCounts } from '../rolling-counts.js';
import { Gauge } from './gauge.js';
import { mergeHistograms, NO_SAMPLES, percentile, type Histogram } from './histogram.js';
import { RollingHistogram } from './rolling-histogram.js';
import { Timeline } from './timeline.js';

export const DEFAULT_WINDOW = 10_000;
/** Causes become metric labels, so their number is bounded. */
const MAX_CAUSES = 20;
const KEPT_CHANGES = 10;
const MIN_P95_SAMPLES = 20;

/** Hears of every call. `ran` is NaN if the body never started. It must not throw. */
export type DurationTap = (outcome: Outcome, total: number, ran: number) => void;

function isFault(outcome: Outcome): boolean {
  return outcome === Outcome.failure || outcome === Outcome.timeout || outcome === Outcome.rejected;
}

function isFailedTrial([first, second]: StateChangeEvent[]): boolean {
  return first?.to === 'half-open' && second?.to === 'open';
}

/** One command's books. */
export class Statistics {
  readonly counts = new RollingCounts(COUNTERS.length, DEFAULT_WINDOW);
  /** Bodies that are running, those of calls that have timed out included. */
  readonly active = new Gauge();
  /** Bodies still running after their call ended. */
  overdue: number = 0;
  lastErrorClass: string | undefined = undefined;
  /** A status, or a code such as `ECONNREFUSED`. */
  lastErrorCause: string | undefined = undefined;
  /** Calls that ended in an error since the boot, by cause. An upstream's 4xx is here too. */
  readonly causes = new Map<string, number>();
  /** On the clock's `now()` scale. */
  lastErrorAt: number = NaN;
  /** When a call last failed, timed out or was rejected. An ignored error is no fault. */
  lastFaultAt: number = NaN;
  successesSinceFault: number = 0;
  /** The latest, oldest first. */
  readonly stateChanges: StateChangeEvent[] = [];
  readonly taps: DurationTap[] = [];
  /** Made by the first call. */
  timeline: Timeline | undefined = undefined;
  private p95: number = Infinity;
  private p95ExpiresAt: number = -Infinity;
  /** Most calls start at once, so that one histogram holds both of their durations. */
  private prompt: RollingHistogram | undefined = undefined;
  private delayed: Record<'ran' | 'total', RollingHistogram> | undefined = undefined;

  count(counter: Outcome | Activity, now: number, amount: number = 1): void {
    this.counts.advance(now);
    this.counts.add(counter, amount);
  }

  recordCall(outcome: Outcome, now: number, total: number, ran: number): void {
    this.count(outcome, now);
    if (outcome === Outcome.success) {
      this.successesSinceFault++;
    } else if (isFault(outcome)) {
      this.lastFaultAt = now;
      this.successesSinceFault = 0;
    }
    (this.timeline ??= new Timeline()).record(outcome, now);
    if (ran === total) {
      (this.prompt ??= new RollingHistogram()).record(ran, now);
    } else if (!Number.isNaN(ran)) {
      this.delayed ??= { ran: new RollingHistogram(), total: new RollingHistogram() };
      this.delayed.ran.record(ran, now);
      this.delayed.total.record(total, now);
    }
    for (let index = 0; index < this.taps.length; index++) this.taps[index]!(outcome, total, ran);
  }

  recordError(errorClass: string, cause: string | undefined, now: number): void {
    this.lastErrorClass = errorClass;
    this.lastErrorCause = cause;
    this.lastErrorAt = now;
    if (cause === undefined) return;
    const { causes } = this;
    const name = causes.has(cause) || causes.size < MAX_CAUSES ? cause : 'other';
    causes.set(name, (causes.get(name) ?? 0) + 1);
  }

  /** A failed trial replaces the one before it, so that a long outage keeps its first cause. */
  recordStateChange(change: StateChangeEvent): void {
    const changes = this.stateChanges;
    changes.push(change);
    if (isFailedTrial(changes.slice(-2)) && isFailedTrial(changes.slice(-4, -2)))
      changes.splice(-4, 2);
    if (changes.length > KEPT_CHANGES) changes.shift();
  }

  /** From the start of the body to the verdict, for calls whose body started. */
  runningLatency(now: number): Histogram {
    return this.latencyWith(this.delayed?.ran, now);
  }

  /** Worked out at most once a second. Infinity until there are enough calls to tell. */
  usualP95(now: number): number {
    if (now >= this.p95ExpiresAt) {
      const latency = this.runningLatency(now);
      if (latency.count < MIN_P95_SAMPLES) return Infinity;
      this.p95 = percentile(latency, 95);
      this.p95ExpiresAt = now + 1000;
    }
    return this.p95;
  }

  /** Like `runningLatency`, with the time spent waiting. Nothing if no call has ever waited. */
  totalLatency(now: number): Histogram | undefined {
    return this.delayed && this.latencyWith(this.delayed.total, now);
  }

  private latencyWith(delayed: RollingHistogram | undefined, now: number): Histogram {
    const prompt = this.prompt?.read(now) ?? NO_SAMPLES;
    return delayed === undefined ? prompt : mergeHistograms([prompt, delayed.read(now)]);
  }
}
