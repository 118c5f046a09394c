import {
  Activity,
  COUNTERS,
  percentile,
  type ActivityName,
  type Command,
  type CounterName,
  type Histogram,
  type OutcomeName,
} from '../engine/index.js';

type CountName = OutcomeName | 'fallbackSuccess' | 'fallbackFailure';

/** Milliseconds. Percentiles are within 3.2% of the exact ones; all are zero without samples. */
export interface Latency {
  readonly count: number;
  readonly mean: number;
  readonly min: number;
  readonly p50: number;
  readonly p90: number;
  readonly p95: number;
  readonly p99: number;
  readonly max: number;
}

export interface CommandStats {
  /** Bodies that are running now. */
  readonly active: number;
  /** Those of `active` whose call has already timed out or been cancelled. */
  readonly overdue: number;
  readonly queued: number;
  /** How long bodies ran, over the last 30 to 60 seconds. */
  readonly latency: Latency;
  /** Since the boot. Each call adds to exactly one outcome, and perhaps to a fallback count. */
  readonly counts: Readonly<Record<CountName, number>>;
  /** Since the boot: what the policies did on the way. */
  readonly activity: Readonly<Record<Exclude<ActivityName, CountName>, number>>;
  /** Since the boot: errors by their cause, a status such as `'503'` or a code such as `'ECONNREFUSED'`. */
  readonly causes: Readonly<Record<string, number>>;
  /** The latest failure, timeout or 4xx from the dependency. `age` is in milliseconds. */
  readonly lastError: { errorClass: string; cause: string | undefined; age: number } | undefined;
}

export function summarise(histogram: Histogram): Latency {
  const { count, sum, min, max } = histogram;
  const at = (percent: number): number => percentile(histogram, percent);
  return {
    count,
    mean: count === 0 ? 0 : sum / count,
    min,
    p50: at(50),
    p90: at(90),
    p95: at(95),
    p99: at(99),
    max,
  };
}

export function readStats({ stats, queued, engine }: Command): CommandStats {
  const totals = COUNTERS.map((name, counter) => [name, stats.counts.total(counter)] as const);
  const table = (rows: typeof totals): Record<CounterName, number> =>
    Object.fromEntries(rows) as Record<CounterName, number>;
  const now = engine.clock.now();
  const { lastErrorClass: errorClass, lastErrorCause: cause } = stats;
  return {
    active: stats.active.value,
    overdue: stats.overdue,
    queued,
    latency: summarise(stats.runningLatency(now)),
    counts: table(totals.slice(0, Activity.fallbackFailure + 1)),
    activity: table(totals.slice(Activity.fallbackFailure + 1)),
    causes: Object.fromEntries(stats.causes),
    lastError:
      errorClass === undefined ? undefined : { errorClass, cause, age: now - stats.lastErrorAt },
  };
}
