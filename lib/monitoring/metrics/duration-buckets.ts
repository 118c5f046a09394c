import { DURATION, type Labels } from './catalogue.js';

const { bounds } = DURATION;
const LIMITS = [...bounds.map(String), '+Inf'];

/** Takes one sample. A histogram's samples add a suffix to its name. */
export type ReportSample = (value: number, labels: Labels, suffix?: string) => void;

/** One series of a Prometheus histogram. prom-client's own hashes the labels on every call. */
export class DurationBuckets {
  private readonly counts = new Float64Array(LIMITS.length);
  private sum: number = 0;

  readonly record = (seconds: number): void => {
    let bucket = 0;
    while (bucket < bounds.length && seconds > bounds[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.sum += seconds;
  };

  read(command: string, report: ReportSample): void {
    let count = 0;
    LIMITS.forEach((le, bucket) => {
      report((count += this.counts[bucket]!), { command, le }, '_bucket');
    });
    report(this.sum, { command }, '_sum');
    report(count, { command }, '_count');
  }
}
