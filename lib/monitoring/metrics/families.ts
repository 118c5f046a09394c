import { Injectable } from '@nestjs/common';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { Snapshots } from '../snapshot/snapshots.js';
import { DURATION, METRICS } from './catalogue.js';
import { DurationBuckets, type ReportSample } from './duration-buckets.js';
import { recordDurations } from './durations.js';
import { TimeSlice } from './time-slice.js';

/** A metric with all of its series, under its Prometheus name. */
export interface Family {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  read(part: Snapshot, report: ReportSample): void;
}

function prometheusName(name: string, suffix: string): string {
  return name.replaceAll('.', '_') + suffix;
}

/** The Prometheus metrics. Calls are timed only once something has asked for them. */
@Injectable()
export class Families {
  private families: readonly Family[] | undefined = undefined;

  constructor(
    private readonly commands: CommandRegistry,
    private readonly snapshots: Snapshots,
  ) {}

  list(): readonly Family[] {
    return (this.families ??= [
      ...METRICS.map((metric) => ({
        ...metric,
        name: prometheusName(metric.name, metric.type === 'counter' ? '_total' : ''),
      })),
      this.startTiming(),
    ]);
  }

  /** A snapshot in small parts. It is taken in slices, so that requests are not held up. */
  async snapshot(): Promise<Snapshot[]> {
    const parts: Snapshot[] = [];
    const slice = new TimeSlice();
    for (const part of this.snapshots.inParts()) {
      parts.push(part);
      await slice.pause();
    }
    return parts;
  }

  private startTiming(): Family {
    const durations = new Map<string, DurationBuckets>();
    recordDurations(this.commands, (key) => {
      const buckets = new DurationBuckets();
      durations.set(key, buckets);
      return buckets.record;
    });
    return {
      name: prometheusName(DURATION.name, '_seconds'),
      type: 'histogram',
      help: DURATION.help,
      read({ commands }, report) {
        for (const { key } of commands) durations.get(key)?.read(key, report);
      },
    };
  }
}
