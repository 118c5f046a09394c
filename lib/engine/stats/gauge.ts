const HALF_WINDOW = 5000;

/** How many things are running, and the most there were in the last five to ten seconds. */
export class Gauge {
  value: number = 0;
  private peak: number = 0;
  private earlierPeak: number = 0;
  private swapsAt: number = -Infinity;

  up(now: number): void {
    if (now >= this.swapsAt) this.swap(now);
    if (++this.value > this.peak) this.peak = this.value;
  }

  down(): void {
    this.value--;
  }

  recentPeak(now: number): number {
    if (now >= this.swapsAt) this.swap(now);
    return Math.max(this.peak, this.earlierPeak);
  }

  private swap(now: number): void {
    this.earlierPeak = now < this.swapsAt + HALF_WINDOW ? this.peak : 0;
    this.peak = this.value;
    this.swapsAt = now + HALF_WINDOW;
  }
}
