import { LatencyWindow } from './latency-window.js';

const FLOOR = 2;
/** A window stays open until its verdict is plain, its mean is this sure, or it is this long. */
const PRECISION = 0.06;
const MAX_SAMPLES = 200;
/** A call that timed out is taken to have needed this multiple of the time that it had. */
const TIMEOUT_PENALTY = 1.2;

/** How far latency may rise above the unloaded latency before the limit falls. */
const TOLERANCE = Math.log(1.15);
/** How fast the unloaded latency follows a dependency that slows while nothing is held back. */
const DRIFT = 0.1;
/** Deep enough to show whether latency follows the load. */
const TRIAL_CUT = 0.7;
/** The deepest and the mildest factor for a first cut, for those after it, and for timeouts. */
const FIRST_CUTS: Range = [TRIAL_CUT, 0.85];
const FURTHER_CUTS: Range = [0.3, 0.85];
const TIMEOUT_CUTS: Range = [0.1, 0.3];
/** Latency follows the load if it falls by at least this share of the fall in load. */
const RESPONSE = 0.3;
/** Growth starts at this share of the limit, and doubles with each healthy window. */
const FIRST_GROWTH = 0.03;
const GROWTH_AFTER_TIMEOUTS = 0.25;
/** Below this load, a limit that is not full is not cut for latency alone. */
const LIGHT_LOAD = 32;
/** Nor for a smaller excess than this, which harms nobody. */
const PRESSING_EXCESS = Math.log(1.4);
/** Full windows between checks that the unloaded latency was not itself measured under load. */
const FIRST_PROBE = 3;
const PROBE_INTERVAL = 40;
/** A limit that has not been reached for this long says nothing about the dependency today. */
const MEMORY = 30_000;

type Range = readonly [least: number, most: number];

function clamp(value: number, [least, most]: Range): number {
  return Math.max(least, Math.min(most, value));
}

interface Experiment {
  readonly before: LatencyWindow;
  readonly estimate: number;
}

/**
 * Finds how much a dependency can take. It allows everything until latency or timeouts give a
 * reason not to, and each cut for latency is an experiment: if latency does not fall with the load,
 * the dependency is merely slower than it was, and the cut is undone.
 */
export class AdaptiveLimit {
  private estimate: number = Infinity;
  private ceiling: number = Infinity;
  private unloaded: number = Infinity;
  private window = new LatencyWindow();
  private experiment: Experiment | undefined = undefined;
  private growth: number = FIRST_GROWTH;
  private wasSlow: boolean = false;
  private untilProbe: number = FIRST_PROBE;
  private cutAt: number = -Infinity;
  /** Results to skip after a cut, one for each call that was running under the old limit. */
  private leftovers: number = 0;
  private reachedAt: number = -Infinity;

  limitBelow(ceiling: number): number {
    // A limit that was holding nothing back rises with the ceiling.
    this.estimate = this.estimate >= this.ceiling ? ceiling : Math.min(this.estimate, ceiling);
    this.ceiling = ceiling;
    return Math.floor(this.estimate);
  }

  recordSuccess(startedAt: number, now: number, inFlight: number): void {
    if (!this.skips(inFlight)) this.record(now - startedAt, now, inFlight, false);
  }

  recordTimeout(startedAt: number, now: number, inFlight: number): void {
    const isNews = startedAt >= this.cutAt;
    // Whatever began before this call has had its time too.
    if (isNews) this.leftovers = 0;
    if (!this.skips(inFlight))
      this.record((now - startedAt) * TIMEOUT_PENALTY, now, inFlight, isNews);
  }

  /** Leftovers that failed or were cancelled never report, but they no longer count as in flight. */
  private skips(inFlight: number): boolean {
    this.leftovers = Math.min(this.leftovers, inFlight) - 1;
    return this.leftovers >= 0;
  }

  private record(duration: number, now: number, inFlight: number, timedOut: boolean): void {
    if (now - this.reachedAt > MEMORY) this.forget(now);
    if (inFlight + 1 > this.estimate) this.reachedAt = now;

    const { window } = this;
    window.add(duration, inFlight, timedOut);
    if (!window.mostlyTimedOut && !this.isConclusive(window)) return;
    this.window = window.following();
    if (window.mostlyTimedOut) {
      const gradient = Math.exp(this.unloaded - window.latency);
      this.untilProbe = FIRST_PROBE;
      this.cut(window, clamp(gradient, TIMEOUT_CUTS), now, inFlight);
      this.experiment = undefined;
      this.growth = Math.max(this.growth, GROWTH_AFTER_TIMEOUTS);
    } else {
      const factor = this.judge(window, inFlight);
      if (factor !== undefined) this.cut(window, factor, now, inFlight);
    }
  }

  private cut(window: LatencyWindow, factor: number, now: number, inFlight: number): void {
    this.experiment ??= { before: window, estimate: this.estimate };
    this.estimate = Math.max(FLOOR, Math.min(this.estimate, window.load) * factor);
    this.growth = FIRST_GROWTH;
    this.leftovers = inFlight - 1;
    this.cutAt = this.reachedAt = now;
    if (this.estimate > FLOOR || window.timeouts === 0) return;
    // Timeouts at the floor are an outage, not overload: traffic should return quickly after it.
    this.experiment = undefined;
    this.growth = 1;
    this.untilProbe = PROBE_INTERVAL;
  }

  private isConclusive(window: LatencyWindow): boolean {
    if (!window.isRepresentative) return false;
    const { latency, error, samples } = window;
    const excess = latency - this.unloaded - TOLERANCE;
    const isPlain = excess > error * 4 || (excess < -error && this.experiment === undefined);
    return isPlain || error <= PRECISION || samples >= MAX_SAMPLES;
  }

  /** Returns the factor by which to cut the limit, if it should fall. */
  private judge(window: LatencyWindow, inFlight: number): number | undefined {
    const { latency, error, load } = window;
    const { experiment, wasSlow } = this;
    const excess = latency - error - this.unloaded - TOLERANCE;
    const isLow = latency < this.unloaded;
    const isFull = load >= Math.floor(this.estimate) * 0.9;
    const follows = experiment && this.latencyFollowed(experiment.before, window);
    this.wasSlow = excess > PRESSING_EXCESS;
    // The lowest of many windows is low partly by luck, hence the margin.
    this.unloaded = Math.min(this.unloaded, latency + error * 2);
    if (follows !== undefined) this.experiment = undefined;
    if (follows === false) {
      this.unloaded = latency + error;
      this.estimate = experiment!.estimate;
      this.wasSlow = false;
      return undefined;
    }

    // One slow window may be a pause of our own, or the tail of a burst that is already over.
    const isPressed = wasSlow && inFlight >= Math.max(LIGHT_LOAD, load * 0.75);
    if (excess > 0 && (isFull || isPressed))
      return clamp(Math.exp(-excess), follows ? FURTHER_CUTS : FIRST_CUTS);
    this.experiment = undefined;
    if (!isFull) this.unloaded += Math.max(0, latency + error - this.unloaded) * DRIFT;
    if (excess > 0) return undefined;
    if (isFull) this.untilProbe -= window.timeouts > 0 ? PROBE_INTERVAL / 4 : 1;
    if (isFull && ((follows && isLow) || this.untilProbe <= 0)) {
      this.untilProbe = PROBE_INTERVAL;
      return TRIAL_CUT;
    }
    this.estimate += Math.max(0.5, this.estimate * this.growth);
    this.growth = Math.min(1, this.growth * 2);
    return undefined;
  }

  /** Undefined until the load has fallen enough to tell. */
  private latencyFollowed(before: LatencyWindow, after: LatencyWindow): boolean | undefined {
    // While the load is rising, a window's latency is that of the load at its start.
    const relief = Math.log(Math.min(before.load, before.loadAtStart) / after.load);
    if (relief < -Math.log(TRIAL_CUT) * 0.75 && this.estimate > FLOOR) return undefined;
    return (
      before.latency - after.latency >
      RESPONSE * Math.max(0, relief) + Math.hypot(before.error, after.error)
    );
  }

  private forget(now: number): void {
    this.estimate = Infinity;
    this.experiment = undefined;
    this.reachedAt = now;
  }
}
