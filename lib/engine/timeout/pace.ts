const SMOOTHING = 1 / 8;

/** How long a command's calls need, from a moving mean and deviation of its successes. */
export class Pace {
  private mean: number = NaN;
  private deviation: number = 0;
  private shortfall: number = 0;

  /** What recent successes needed, with a margin; zero before the first. */
  get usuallyNeeds(): number {
    return Number.isNaN(this.mean) ? 0 : this.mean * 1.1 + this.deviation * 2;
  }

  /** The time that a queued call must have left to be worth starting. */
  get worthStarting(): number {
    return Math.max(this.usuallyNeeds, this.shortfall);
  }

  recordSuccess(duration: number): void {
    const error = duration - this.mean;
    if (Number.isNaN(error)) {
      this.mean = duration;
    } else {
      this.mean += error * SMOOTHING;
      this.deviation += (Math.abs(error) - this.deviation) * SMOOTHING;
    }
    if (this.shortfall !== 0) this.shortfall = Math.floor(this.shortfall * 0.75);
  }

  /**
   * A queued call timed out, which may be the queue's fault. Asking more time of the next ones
   * ends either in successes or in calls that fail with their whole timeout.
   */
  recordShortfall(ran: number): void {
    this.shortfall += (ran * 2 - this.shortfall) / 4;
  }
}
