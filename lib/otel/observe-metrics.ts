import type { BatchObservableCallback, Meter } from '@opentelemetry/api';
import type { CommandRegistry } from '../commands/command-registry.js';
import { DURATION, METRICS } from '../monitoring/metrics/catalogue.js';
import { recordDurations } from '../monitoring/metrics/durations.js';
import type { Snapshots } from '../monitoring/snapshot/snapshots.js';

/** Reports the metrics through a meter, and returns the function that stops it. */
export function observeMetrics(
  meter: Meter,
  snapshots: Snapshots,
  registry: CommandRegistry,
): () => void {
  const durations = meter.createHistogram(DURATION.name, {
    description: DURATION.help,
    unit: 's',
    advice: { explicitBucketBoundaries: DURATION.bounds },
  });
  recordDurations(registry, (command) => {
    const attributes = { command };
    return (seconds) => durations.record(seconds, attributes);
  });

  const instruments = METRICS.map(({ name, type, help: description }) =>
    type === 'counter'
      ? meter.createObservableCounter(name, { description })
      : meter.createObservableGauge(name, { description }),
  );
  let stopped = false;
  const observe: BatchObservableCallback = (result) => {
    const snapshot = snapshots.take();
    METRICS.forEach((metric, index) =>
      metric.read(snapshot, (value, labels) => result.observe(instruments[index]!, value, labels)),
    );
    // The SDK usually shuts down after the app, and its last export must have the last counts.
    if (stopped) meter.removeBatchObservableCallback(observe, instruments);
  };
  meter.addBatchObservableCallback(observe, instruments);
  return () => void (stopped = true);
}
