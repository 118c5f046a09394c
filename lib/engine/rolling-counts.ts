const BUCKETS = 10;
/** The bucket that last left the window is remembered too. */
const MARKS = BUCKETS + 1;

/**
 * Counters that can be read since the start or over a rolling window. Only the running totals are
 * written; each bucket remembers what they were when it began, so every operation is constant-time.
 */
export class RollingCounts {
  private readonly totals: Float64Array;
  private readonly marks: Float64Array;
  private newest: number = 0;
  private oldestOffset: number;
  private bucketEndsAt: number = -Infinity;

  constructor(
    private readonly width: number,
    private span: number,
  ) {
    this.totals = new Float64Array(width);
    this.marks = new Float64Array(width * MARKS);
    this.oldestOffset = 2 * width;
  }

  get window(): number {
    return this.span;
  }

  /** Keeps the counts; they age out at the new pace. */
  setWindow(window: number, now: number): void {
    this.advance(now);
    this.span = window;
    this.bucketEndsAt = Math.min(this.bucketEndsAt, now + window / BUCKETS);
  }

  /** Lets old counts leave the window. Call it before `add` and `recent`. */
  advance(now: number): void {
    if (now >= this.bucketEndsAt) this.rotate(now);
  }

  add(counter: number, amount: number = 1): void {
    this.totals[counter]! += amount;
  }

  total(counter: number): number {
    return this.totals[counter]!;
  }

  recent(counter: number): number {
    return this.totals[counter]! - this.marks[this.oldestOffset + counter]!;
  }

  /**
   * For rates. `recent` covers less than the window, since the newest bucket is unfinished; this
   * makes up the rest with a share of the bucket that has left.
   */
  overWholeWindow(counter: number, now: number): number {
    const earlier = this.marks[((this.newest + 1) % MARKS) * this.width + counter]!;
    const left = this.marks[this.oldestOffset + counter]! - earlier;
    const unfinished = ((this.bucketEndsAt - now) * BUCKETS) / this.span;
    return this.recent(counter) + Math.round(left * unfinished);
  }

  clearWindow(): void {
    this.beginBuckets(MARKS);
  }

  private rotate(now: number): void {
    const bucket = this.span / BUCKETS;
    const passed = Math.min(MARKS, Math.floor((now - this.bucketEndsAt) / bucket) + 1);
    this.beginBuckets(passed);
    this.bucketEndsAt = passed === MARKS ? now + bucket : this.bucketEndsAt + passed * bucket;
  }

  private beginBuckets(count: number): void {
    for (let step = 0; step < count; step++) {
      this.newest = (this.newest + 1) % MARKS;
      this.marks.set(this.totals, this.newest * this.width);
    }
    this.oldestOffset = ((this.newest + 2) % MARKS) * this.width;
  }
}
