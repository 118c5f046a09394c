import { BUCKET_COUNT, bucketOf, type Histogram } from './histogram.js';

const HALF_WINDOW = 30_000;

class Half {
  readonly buckets = new Uint32Array(BUCKET_COUNT);
  sum: number = 0;
  min: number = Infinity;
  max: number = 0;

  clear(): void {
    this.buckets.fill(0);
    this.sum = this.max = 0;
    this.min = Infinity;
  }
}

/** Stands in for an earlier half that saw no calls. Nothing writes to it. */
const EMPTY = new Half();

/** The latencies of the last 30 to 60 seconds. */
export class RollingHistogram {
  private current = new Half();
  private earlier: Half = EMPTY;
  private swapsAt: number = -Infinity;

  record(ms: number, now: number): void {
    if (now >= this.swapsAt) this.swap(now);
    const half = this.current;
    half.buckets[bucketOf(ms)]!++;
    half.sum += ms;
    if (ms < half.min) half.min = ms;
    if (ms > half.max) half.max = ms;
  }

  read(now: number): Histogram {
    if (now >= this.swapsAt) this.swap(now);
    const { current, earlier } = this;
    const max = Math.max(current.max, earlier.max);
    const min = Math.min(current.min, earlier.min, max);
    const buckets: number[] = [];
    let count = 0;
    for (let bucket = bucketOf(min), last = bucketOf(max); bucket <= last; bucket++) {
      const samples = current.buckets[bucket]! + earlier.buckets[bucket]!;
      if (samples > 0) buckets.push(bucket, samples);
      count += samples;
    }
    return { count, sum: current.sum + earlier.sum, min, max, buckets };
  }

  private swap(now: number): void {
    const longIdle = now >= this.swapsAt + HALF_WINDOW;
    if (longIdle || this.current.min === Infinity) {
      this.current.clear();
      this.earlier = EMPTY;
    } else {
      this.earlier = this.current;
      this.current = new Half();
    }
    this.swapsAt = (longIdle ? now : this.swapsAt) + HALF_WINDOW;
  }
}
