import { DURATION, type Labels } from './catalogue.js';

const { bounds } = DURATION;

export interface Sample {
  readonly value: number;
  readonly labels: Labels;
  readonly metricName?: string;
}

/** One series of a Prometheus histogram. prom-client's own hashes the labels on every call. */
export class DurationBuckets {
  private readonly counts = new Float64Array(bounds.length + 1);
  private sum: number = 0;

  constructor(private readonly labels: Labels) {}

  readonly record = (seconds: number): void => {
    let bucket = 0;
    while (bucket < bounds.length && seconds > bounds[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.sum += seconds;
  };

  samples(name: string): Sample[] {
    const { labels } = this;
    let count = 0;
    const buckets = Array.from(this.counts, (added, bucket) => ({
      metricName: `${name}_bucket`,
      labels: { ...labels, le: String(bounds[bucket] ?? '+Inf') },
      value: (count += added),
    }));
    return [
      ...buckets,
      { metricName: `${name}_sum`, labels, value: this.sum },
      { metricName: `${name}_count`, labels, value: count },
    ];
  }
}
