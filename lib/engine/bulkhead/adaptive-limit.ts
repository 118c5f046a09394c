const FLOOR = 2;
const START = 16;
const MIN_SAMPLES = 10;
/** Latency may reach this multiple of the unloaded latency before the limit falls. */
const TOLERANCE = 1.5;
const CUT = 0.7;

/** Finds how much a dependency can take, from the gradient of its latency and from timeouts. */
export class AdaptiveLimit {
  private estimate: number = START;
  private unloaded: number = Infinity;
  private changedAt: number = -Infinity;
  private samples: number = 0;
  private total: number = 0;
  private busiest: number = 0;

  limitBelow(ceiling: number): number {
    this.estimate = Math.min(this.estimate, ceiling);
    return Math.floor(this.estimate);
  }

  recordSuccess(startedAt: number, now: number, inFlight: number): void {
    // A call that began under the previous limit says nothing about this one.
    if (startedAt < this.changedAt) return;
    this.samples++;
    this.total += now - startedAt;
    this.busiest = Math.max(this.busiest, inFlight);
    if (this.samples >= Math.max(MIN_SAMPLES, this.busiest)) this.closeWindow(now);
  }

  recordTimeout(startedAt: number, now: number): void {
    if (startedAt >= this.changedAt) this.change(this.estimate * CUT, now);
  }

  private closeWindow(now: number): void {
    // Differences below a millisecond are noise from our own event loop.
    const latency = Math.max(1, this.total / this.samples);
    // With hardly any load from us, a slower answer is the dependency's new normal.
    this.unloaded = this.busiest <= FLOOR * 2 ? latency : Math.min(this.unloaded, latency);
    const gradient = Math.max(0.5, Math.min(1, (TOLERANCE * this.unloaded) / latency));
    const inUse = this.busiest * 2 >= this.estimate;
    this.change(this.estimate * gradient + (inUse ? Math.sqrt(this.estimate) : 0), now);
  }

  private change(estimate: number, now: number): void {
    this.estimate = Math.max(FLOOR, estimate);
    this.changedAt = now;
    this.samples = this.total = this.busiest = 0;
  }
}
