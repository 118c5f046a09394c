import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { Metric as PromMetric, Registry, RegistryContentType } from 'prom-client';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { Snapshots } from '../snapshot/snapshots.js';
import { DURATION, METRICS } from './catalogue.js';
import { DurationBuckets, type Sample } from './duration-buckets.js';
import { recordDurations } from './durations.js';

type MetricsRegistry = Pick<Registry<RegistryContentType>, 'registerMetric' | 'removeSingleMetric'>;

/** All that a prom-client registry asks of a metric. It renames counters for OpenMetrics. */
class Family {
  readonly aggregator = 'sum';

  constructor(
    public name: string,
    private readonly type: string,
    private readonly help: string,
    private readonly samples: () => Sample[],
  ) {}

  get(): object {
    const { name, type, help, aggregator } = this;
    return { name, type, help, aggregator, values: this.samples() };
  }

  /** The counts belong to the commands. */
  reset(): void {}
}

function prometheusName(name: string, suffix: string): string {
  return name.replaceAll('.', '_') + suffix;
}

/** Puts the Prometheus metrics into a prom-client registry. */
@Injectable()
export class ResilienceMetrics implements OnApplicationShutdown {
  private readonly registered = new Map<MetricsRegistry, string[]>();
  private readonly durations: DurationBuckets[] = [];
  private scraped: Snapshot | undefined = undefined;

  constructor(
    private readonly commands: CommandRegistry,
    private readonly snapshots: Snapshots,
  ) {}

  /** They leave the registry when the application shuts down. */
  register(registry: MetricsRegistry): void {
    if (this.registered.has(registry)) return;
    const families = this.families();
    for (const family of families) registry.registerMetric(family as unknown as PromMetric);
    if (this.registered.size === 0) this.startTiming();
    this.registered.set(
      registry,
      families.map(({ name }) => name),
    );
  }

  onApplicationShutdown(): void {
    for (const [registry, names] of this.registered) {
      for (const name of names) registry.removeSingleMetric(name);
    }
    this.registered.clear();
  }

  private startTiming(): void {
    recordDurations(this.commands, (command) => {
      const buckets = new DurationBuckets({ command });
      this.durations.push(buckets);
      return buckets.record;
    });
  }

  private families(): Family[] {
    const duration = prometheusName(DURATION.name, '_seconds');
    const families = METRICS.map((metric) => {
      const name = prometheusName(metric.name, metric.type === 'counter' ? '_total' : '');
      return new Family(name, metric.type, metric.help, () => {
        const samples: Sample[] = [];
        metric.read(this.snapshot(), (value, labels) => samples.push({ value, labels }));
        return samples;
      });
    });
    return [
      ...families,
      new Family(duration, 'histogram', DURATION.help, () =>
        this.durations.flatMap((buckets) => buckets.samples(duration)),
      ),
    ];
  }

  /** A registry reads all its metrics in one go, so they can share a snapshot. */
  private snapshot(): Snapshot {
    if (this.scraped === undefined) queueMicrotask(() => (this.scraped = undefined));
    return (this.scraped ??= this.snapshots.take());
  }
}
