import type { Snapshot } from '../snapshot/snapshot.js';
import type { Labels } from './catalogue.js';
import type { Family } from './families.js';

/** prom-client makes and caches an object for each sample that has none, which doubles its work. */
const NO_SHARED_LABELS = {};

interface Sample {
  readonly value: number;
  readonly labels: Labels;
  readonly metricName: string | undefined;
  readonly sharedLabels: Labels;
}

/** All that a prom-client registry asks of a metric. It renames counters for OpenMetrics. */
export class RegisteredFamily {
  readonly aggregator = 'sum';
  readonly type: string;
  readonly help: string;
  name: string;

  /** @param read Gives the parts of a snapshot whose series are wanted. */
  constructor(
    private readonly family: Family,
    private readonly read: () => readonly Snapshot[] | Promise<readonly Snapshot[]>,
  ) {
    ({ name: this.name, type: this.type, help: this.help } = family);
  }

  async get(): Promise<object> {
    const { family, name, type, help, aggregator } = this;
    const values: Sample[] = [];
    for (const part of await this.read()) {
      family.read(part, (value, labels, suffix) => {
        const metricName = suffix && family.name + suffix;
        values.push({ value, labels, metricName, sharedLabels: NO_SHARED_LABELS });
      });
    }
    return { name, type, help, aggregator, values };
  }

  /** The counts belong to the commands. */
  reset(): void {}
}
