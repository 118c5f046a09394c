import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Snapshot } from '../snapshot/snapshot.js';
import type { Labels } from './catalogue.js';
import { Families, type Family } from './families.js';

/** A snapshot in this many parts is small enough to render at once. */
const FEW_PARTS = 5;

/** A prom-client `Registry`. It is spelt out so that the types compile without that package. */
export interface MetricsRegistry {
  registerMetric(metric: object): void;
  removeSingleMetric(name: string): void;
}

interface Sample {
  readonly value: number;
  readonly labels: Labels;
  readonly metricName: string | undefined;
}

function samplesIn(family: Family, parts: readonly Snapshot[]): Sample[] {
  const samples: Sample[] = [];
  for (const part of parts) {
    family.read(part, (value, labels, suffix) => {
      samples.push({ value, labels, metricName: suffix && family.name + suffix });
    });
  }
  return samples;
}

/** All that a prom-client registry asks of a metric. It renames counters for OpenMetrics. */
class RegisteredFamily {
  readonly aggregator = 'sum';
  readonly type: string;
  readonly help: string;
  name: string;

  constructor(
    family: Family,
    private readonly samples: () => Promise<Sample[]>,
  ) {
    ({ name: this.name, type: this.type, help: this.help } = family);
  }

  async get(): Promise<object> {
    const { name, type, help, aggregator } = this;
    return { name, type, help, aggregator, values: await this.samples() };
  }

  /** The counts belong to the commands. */
  reset(): void {}
}

/** Puts the Prometheus metrics into a prom-client registry. */
@Injectable()
export class ResilienceMetrics implements OnApplicationShutdown {
  private readonly registries = new Set<MetricsRegistry>();
  private scrape: Promise<Snapshot[]> | undefined = undefined;
  private lastTurn: Promise<void> = Promise.resolve();

  constructor(private readonly families: Families) {}

  /** They leave the registry when the application shuts down. */
  register(registry: MetricsRegistry): void {
    if (this.registries.has(registry)) return;
    for (const family of this.families.list()) {
      registry.registerMetric(new RegisteredFamily(family, () => this.samplesOf(family)));
    }
    this.registries.add(registry);
  }

  onApplicationShutdown(): void {
    for (const registry of this.registries) {
      for (const { name } of this.families.list()) registry.removeSingleMetric(name);
    }
    this.registries.clear();
  }

  /** A registry asks for all its metrics in one go, so they share one reading. */
  private async samplesOf(family: Family): Promise<Sample[]> {
    this.scrape ??= this.families.snapshot().finally(() => (this.scrape = undefined));
    const parts = await this.scrape;
    // The registry renders a family in one block, so each large one gets a turn of its own.
    if (parts.length > FEW_PARTS) await (this.lastTurn = this.lastTurn.then(() => nextTurn()));
    return samplesIn(family, parts);
  }
}
