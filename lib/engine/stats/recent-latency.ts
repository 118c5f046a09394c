const SMOOTHING = 1 / 8;
const PERIOD = 10_000;

/** How long a command's calls need, from its successes in the last 10 to 20 seconds. */
export class RecentLatency {
  private mean: number = NaN;
  private deviation: number = 0;
  private slowest: number = 0;
  private slowestBefore: number = 0;
  private shortfall: number = 0;
  private sawSuccess: boolean = false;
  private periodEndsAt: number = -Infinity;

  /** What recent successes needed, leaving out rare outliers; zero if there were none. */
  get usuallyNeeds(): number {
    return Math.min(this.withMargin(), Math.max(this.slowest, this.slowestBefore));
  }

  /** The time that a queued call must have left to be worth starting. */
  get worthStarting(): number {
    return Math.max(this.withMargin(), this.shortfall);
  }

  /** Forgets what is no longer recent. Each call does this as it begins. */
  advance(now: number): void {
    if (now >= this.periodEndsAt) this.beginPeriod(now);
  }

  recordSuccess(duration: number): void {
    const error = duration - this.mean;
    if (Number.isNaN(error)) {
      this.mean = duration;
    } else {
      this.mean += error * SMOOTHING;
      this.deviation += (Math.abs(error) - this.deviation) * SMOOTHING;
    }
    this.sawSuccess = true;
    if (duration > this.slowest) this.slowest = duration;
    if (this.shortfall !== 0) this.shortfall = Math.floor(this.shortfall * 0.75);
  }

  /**
   * A queued call timed out, which may be the queue's fault. Asking more time of the next ones
   * ends either in successes or in calls that fail with their whole timeout.
   */
  recordShortfall(ran: number): void {
    this.shortfall += (ran * 2 - this.shortfall) / 4;
  }

  private withMargin(): number {
    return Number.isNaN(this.mean) ? 0 : this.mean * 1.1 + this.deviation * 2;
  }

  private beginPeriod(now: number): void {
    const wasIdle = now >= this.periodEndsAt + PERIOD;
    if (wasIdle) this.shortfall = 0;
    if (wasIdle || !this.sawSuccess) {
      this.mean = NaN;
      this.deviation = this.slowest = 0;
    }
    this.slowestBefore = this.slowest;
    this.slowest = 0;
    this.sawSuccess = false;
    this.periodEndsAt = now + PERIOD;
  }
}
