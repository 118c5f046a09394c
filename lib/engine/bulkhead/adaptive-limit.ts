import { FirstResults } from './first-results.js';
import { latencyOf, LatencyWindow } from './latency-window.js';

const FLOOR = 2;
/** An overload that is there from the first call would do its harm before any result showed it. */
const START = 20;
/** A window stays open until its verdict is plain, its mean is this sure, or it is this long. */
const PRECISION = 0.06;
const MAX_SAMPLES = 200;
/** A call that timed out is taken to have needed this multiple of the time that it had. */
const TIMEOUT_PENALTY = 1.2;

/** How far latency may rise above the unloaded latency before the limit falls. */
const TOLERANCE = Math.log(1.15);
/** How fast the unloaded latency follows a dependency that slows while nothing is held back. */
const DRIFT = 0.1;
/** Lowers the limit far enough to show whether latency follows the load. */
const TRIAL_FACTOR = 0.7;
const MILDEST_FACTOR = 0.85;
/** The deepest and the mildest factor once latency is known to follow the load, and for timeouts. */
const FURTHER_FACTORS: Range = [0.3, MILDEST_FACTOR];
const TIMEOUT_FACTORS: Range = [0.1, 0.3];
/** Latency follows the load if it falls by at least this share of the fall in load. */
const RESPONSE = 0.3;
/** After a decrease, growth starts at this share of the limit, and doubles with each healthy window. */
const FIRST_GROWTH = 0.03;
const GROWTH_AFTER_TIMEOUTS = 0.25;
/** A limit that is far above the load would let a sudden overload in whole. */
const HEADROOM = 4;
/** After growth by this factor, calls that began before it would hide its effect. */
const LARGE_INCREASE = 1.1;
/** Below this load, a limit that is not full is not lowered for latency alone. */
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

/** A large increase that made things worse is taken back whole. */
function firstFactors({ grewFrom, load }: LatencyWindow): Range {
  const back = grewFrom === undefined ? 1 : Math.min(1, grewFrom / load);
  return [back * TRIAL_FACTOR, Math.min(back, MILDEST_FACTOR)];
}

interface Experiment {
  before: LatencyWindow;
  readonly estimate: number;
  readonly growth: number;
}

/**
 * The limit of `adaptive: true`: the most load at which a dependency is no slower. It starts low and
 * doubles until latency or timeouts give a reason not to. Each decrease for latency is an experiment:
 * if latency does not fall with the load, the dependency is merely slower, and the decrease is undone.
 */
export class AdaptiveLimit {
  private estimate: number = START;
  private ceiling: number = Infinity;
  private unloaded: number = Infinity;
  private window = new LatencyWindow();
  private first: FirstResults | undefined = new FirstResults();
  private experiment: Experiment | undefined = undefined;
  private growth: number = 1;
  private wasSlow: boolean = false;
  private untilProbe: number = FIRST_PROBE;
  private loweredAt: number = -Infinity;
  /** After a decrease or a large increase: one for each call that began under the old limit. */
  private resultsToSkip: number = 0;
  private reachedAt: number = -Infinity;
  private newestSuccessBeganAt: number = -Infinity;

  limitBelow(ceiling: number): number {
    // A limit that only the old ceiling held down starts afresh below a new one.
    if (this.estimate >= this.ceiling) this.estimate = Math.max(this.estimate, START);
    this.ceiling = ceiling;
    this.estimate = Math.min(this.estimate, ceiling);
    return Math.floor(this.estimate);
  }

  /** Nothing but caution holds the limit down. */
  get isUntested(): boolean {
    return this.loweredAt === -Infinity;
  }

  /** Lifts an untested limit, unless a call that began since then has succeeded. */
  openIfSilentSince(time: number): void {
    if (this.isUntested && this.newestSuccessBeganAt < time) this.estimate = Infinity;
  }

  recordSuccess(startedAt: number, now: number, inFlight: number): void {
    this.newestSuccessBeganAt = Math.max(this.newestSuccessBeganAt, startedAt);
    this.first?.add(startedAt, latencyOf(now - startedAt));
    if (!this.skips(inFlight)) this.record(now - startedAt, now, inFlight, false);
  }

  recordTimeout(startedAt: number, now: number, inFlight: number): void {
    const isNews = startedAt >= this.loweredAt;
    // Whatever began before this call has had its time too.
    if (isNews) this.resultsToSkip = 0;
    if (!this.skips(inFlight))
      this.record((now - startedAt) * TIMEOUT_PENALTY, now, inFlight, isNews);
  }

  /** Calls that failed or were cancelled never report, but they no longer count as in flight. */
  private skips(inFlight: number): boolean {
    this.resultsToSkip = Math.min(this.resultsToSkip, inFlight) - 1;
    return this.resultsToSkip >= 0;
  }

  private record(duration: number, now: number, inFlight: number, timedOut: boolean): void {
    if (now - this.reachedAt > MEMORY) this.forget(now);
    if (inFlight + 1 > this.estimate) this.reachedAt = now;

    const { window } = this;
    window.add(duration, inFlight, timedOut);
    if (!window.mostlyTimedOut && !this.isConclusive(window)) return;
    this.window = window.following();
    const beforeRise = inFlight >= START ? this.first?.beforeRise : undefined;
    this.first = undefined;
    if (beforeRise === undefined && !window.mostlyTimedOut) {
      const factor = this.judge(window, inFlight);
      if (factor !== undefined) this.lower(window, factor, now, inFlight);
      return;
    }
    // The overload is plain, so this decrease is no experiment.
    this.unloaded = beforeRise ?? this.unloaded;
    const factors = window.mostlyTimedOut ? TIMEOUT_FACTORS : FURTHER_FACTORS;
    this.untilProbe = FIRST_PROBE;
    this.lower(window, clamp(Math.exp(this.unloaded - window.latency), factors), now, inFlight);
    this.experiment = undefined;
    if (window.mostlyTimedOut) this.growth = Math.max(this.growth, GROWTH_AFTER_TIMEOUTS);
  }

  private lower(window: LatencyWindow, factor: number, now: number, inFlight: number): void {
    this.experiment ??= { before: window, estimate: this.estimate, growth: this.growth };
    this.estimate = Math.max(FLOOR, Math.min(this.estimate, window.load) * factor);
    this.growth = FIRST_GROWTH;
    this.resultsToSkip = inFlight - 1;
    this.loweredAt = this.reachedAt = now;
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

  /** Returns the factor by which to lower the limit, if it should fall. */
  private judge(window: LatencyWindow, inFlight: number): number | undefined {
    const { latency, error, load } = window;
    const { experiment, wasSlow } = this;
    const excess = latency - error - this.unloaded - TOLERANCE;
    const isLow = latency < this.unloaded;
    const isFull = load >= Math.floor(this.estimate) * 0.9;
    // The dependency is still changing, so the decrease proves nothing yet.
    if (experiment && excess > 0 && latency - error - experiment.before.latency > TOLERANCE) {
      experiment.before = window;
      return TRIAL_FACTOR;
    }
    const follows = experiment && this.latencyFollowed(experiment.before, window);
    this.wasSlow = excess > PRESSING_EXCESS;
    // The lowest of many windows is low partly by luck, hence the margin.
    this.unloaded = Math.min(this.unloaded, latency + error * 2);
    if (follows !== undefined) this.experiment = undefined;
    if (follows === false) {
      this.unloaded = latency + error;
      this.estimate = experiment!.estimate;
      if (excess <= 0) this.growth = experiment!.growth;
      this.wasSlow = false;
      return undefined;
    }

    // One slow window may be a pause of our own, or the tail of a burst that is already over.
    const isPressed = wasSlow && inFlight >= Math.max(LIGHT_LOAD, load * 0.75);
    if (excess > 0 && (isFull || isPressed))
      return clamp(Math.exp(-excess), follows ? FURTHER_FACTORS : firstFactors(window));
    this.experiment = undefined;
    if (!isFull) this.unloaded += Math.max(0, latency + error - this.unloaded) * DRIFT;
    if (excess > 0) return undefined;
    // Latency that held through so large an increase was not measured under load.
    if (load * TRIAL_FACTOR > (window.grewFrom ?? Infinity)) this.untilProbe = PROBE_INTERVAL;
    if (isFull) this.untilProbe -= window.timeouts > 0 ? PROBE_INTERVAL / 4 : 1;
    if (isFull && ((follows && isLow) || this.untilProbe <= 0)) {
      this.untilProbe = PROBE_INTERVAL;
      return TRIAL_FACTOR;
    }
    this.grow(load, inFlight);
    return undefined;
  }

  private grow(load: number, inFlight: number): void {
    const before = this.estimate;
    const grown = before + Math.max(0.5, before * this.growth);
    this.estimate = clamp(grown, [before, Math.max(START, load * HEADROOM)]);
    this.growth = Math.min(1, this.growth * 2);
    if (inFlight + 1 <= before || this.estimate <= before * LARGE_INCREASE) return;
    this.window.grewFrom = inFlight;
    this.resultsToSkip = inFlight - 1;
  }

  /** Undefined until the load has fallen enough to tell. */
  private latencyFollowed(before: LatencyWindow, after: LatencyWindow): boolean | undefined {
    const relief = Math.log(before.loadMet / after.load);
    if (relief < -Math.log(TRIAL_FACTOR) * 0.75 && this.estimate > FLOOR) return undefined;
    return (
      before.latency - after.latency >
      RESPONSE * Math.max(0, relief) + Math.hypot(before.error, after.error)
    );
  }

  private forget(now: number): void {
    this.estimate = Math.max(this.estimate, START);
    this.growth = 1;
    this.loweredAt = -Infinity;
    this.experiment = undefined;
    this.reachedAt = now;
  }
}
