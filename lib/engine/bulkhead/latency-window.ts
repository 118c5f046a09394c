const MIN_SAMPLES = 10;
/** Differences below this many milliseconds are noise from our own event loop. */
const RESOLUTION = 5;
/** The spread of earlier windows counts as this many samples: ten equal ones may be luck. */
const PRIOR_WEIGHT = 30;
/** The first calls after a large increase meet about this multiple of the load before it. */
const LOAD_AFTER_INCREASE = 1.3;

export function latencyOf(duration: number): number {
  return Math.log(Math.max(RESOLUTION, duration));
}

/**
 * A run of consecutive results. Latencies are logarithms, so that a few slow calls among fast ones
 * do not swamp the mean, and a difference between two windows is a ratio.
 */
export class LatencyWindow {
  samples: number = 0;
  timeouts: number = 0;
  /** The load before the limit rose sharply, if it just has. Those calls' results were skipped. */
  grewFrom: number | undefined = undefined;
  /** Calls in flight when the first result came. */
  private loadAtStart: number = 0;
  private loads: number = 0;
  private sum: number = 0;
  private previous: number = 0;
  private squaredSteps: number = 0;

  constructor(private readonly priorVariance: number = 0.1) {}

  get latency(): number {
    return this.sum / this.samples;
  }

  /** The standard error of `latency`. */
  get error(): number {
    return Math.sqrt(this.variance / this.samples);
  }

  get load(): number {
    return this.loads / this.samples;
  }

  /** The load that `latency` stands for. While load rises, the calls that end met less of it. */
  get loadMet(): number {
    return Math.min(this.load, this.loadAtStart, (this.grewFrom ?? Infinity) * LOAD_AFTER_INCREASE);
  }

  /** Fast calls end first, so it takes as many results as there were calls in flight. */
  get isRepresentative(): boolean {
    return this.samples >= Math.max(MIN_SAMPLES, this.loadAtStart - (this.grewFrom ?? 0));
  }

  get mostlyTimedOut(): boolean {
    return this.timeouts >= MIN_SAMPLES && this.timeouts * 2 > this.samples;
  }

  /** From the steps between results, so that a trend does not pass for noise. */
  private get variance(): number {
    return (
      (this.squaredSteps / 2 + this.priorVariance * PRIOR_WEIGHT) / (this.samples + PRIOR_WEIGHT)
    );
  }

  add(duration: number, inFlight: number, timedOut: boolean): void {
    const latency = latencyOf(duration);
    if (this.samples++ === 0) this.loadAtStart = inFlight;
    else this.squaredSteps += (latency - this.previous) ** 2;
    if (timedOut) this.timeouts++;
    this.loads += inFlight;
    this.sum += latency;
    this.previous = latency;
  }

  following(): LatencyWindow {
    return new LatencyWindow(this.mostlyTimedOut ? this.priorVariance : this.variance);
  }
}
