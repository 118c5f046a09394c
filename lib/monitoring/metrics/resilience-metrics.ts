import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Snapshot } from '../snapshot/snapshot.js';
import { Families } from './families.js';
import { RegisteredFamily } from './registered-family.js';

/** A snapshot in this many parts is small enough to render at once. */
const FEW_PARTS = 5;

/** A prom-client `Registry`. It is spelt out so that the types compile without that package. */
export interface MetricsRegistry {
  registerMetric(metric: object): void;
  removeSingleMetric(name: string): void;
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
      registry.registerMetric(new RegisteredFamily(family, () => this.read()));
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
  private async read(): Promise<Snapshot[]> {
    this.scrape ??= this.families.snapshot().finally(() => (this.scrape = undefined));
    const parts = await this.scrape;
    // The registry renders a family in one block, so each large one gets a turn of its own.
    if (parts.length > FEW_PARTS) await (this.lastTurn = this.lastTurn.then(() => nextTurn()));
    return parts;
  }
}
