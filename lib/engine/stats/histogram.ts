/** Sixteen buckets for each doubling keep a bucket's middle within 3.2% of any value in it. */
const SUB_BITS = 4;
const SUB_BUCKETS = 1 << SUB_BITS;
const LARGEST_MICROS = 2 ** 31 - 1;
export const BUCKET_COUNT = (32 - SUB_BITS) * SUB_BUCKETS;

export function bucketOf(ms: number): number {
  const micros = Math.min(ms * 1000, LARGEST_MICROS) | 0;
  if (micros < SUB_BUCKETS) return Math.max(0, micros);
  const shift = 31 - SUB_BITS - Math.clz32(micros);
  return shift * SUB_BUCKETS + (micros >> shift);
}

function middleOf(bucket: number): number {
  const shift = Math.max(0, (bucket >> SUB_BITS) - 1);
  return ((bucket - shift * SUB_BUCKETS + 0.5) * 2 ** shift) / 1000;
}

/** Latencies in a form that can be stored as JSON and merged with others. */
export interface Histogram {
  readonly count: number;
  readonly sum: number;
  readonly min: number;
  readonly max: number;
  /** Pairs of bucket and count, flat, in rising order of bucket. */
  readonly buckets: readonly number[];
}

export const NO_SAMPLES: Histogram = { count: 0, sum: 0, min: 0, max: 0, buckets: [] };

/** As if one histogram had recorded all the samples. */
export function mergeHistograms(histograms: readonly Histogram[]): Histogram {
  const filled = histograms.filter(({ count }) => count > 0);
  if (filled.length <= 1) return filled[0] ?? NO_SAMPLES;
  const samples = new Float64Array(BUCKET_COUNT);
  const merged = { count: 0, sum: 0, min: Infinity, max: 0, buckets: [] as number[] };
  for (const { count, sum, min, max, buckets } of filled) {
    merged.count += count;
    merged.sum += sum;
    merged.min = Math.min(merged.min, min);
    merged.max = Math.max(merged.max, max);
    for (let at = 0; at < buckets.length; at += 2) samples[buckets[at]!]! += buckets[at + 1]!;
  }
  samples.forEach((count, bucket) => count > 0 && merged.buckets.push(bucket, count));
  return merged;
}

/** The nearest-rank percentile in milliseconds; zero when there are no samples. */
export function percentile({ count, min, max, buckets }: Histogram, percent: number): number {
  if (percent <= 0) return min;
  let left = Math.ceil((count * percent) / 100);
  if (left >= count) return max;
  for (let at = 0; at < buckets.length; at += 2) {
    left -= buckets[at + 1]!;
    if (left <= 0) return Math.min(max, Math.max(min, middleOf(buckets[at]!)));
  }
  return max;
}
