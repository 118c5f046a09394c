import type {
  BatchObservableCallback,
  BatchObservableResult,
  Meter,
  Observable,
} from '@opentelemetry/api';
import type { CommandRegistry } from '../commands/command-registry.js';
import { DURATION, METRICS, type Labels, type Metric } from '../monitoring/metrics/catalogue.js';
import { recordDurations } from '../monitoring/metrics/durations.js';
import type { Snapshot } from '../monitoring/snapshot/snapshot.js';
import type { Snapshots } from '../monitoring/snapshot/snapshots.js';

interface Observed {
  readonly instrument: Observable;
  observe(snapshot: Snapshot, result: BatchObservableResult): void;
}

/** Zeros are left out: they would use up the SDK's 2,000 series at 250 commands. */
function observeCounter(meter: Meter, metric: Metric): Observed {
  const instrument = meter.createObservableCounter(metric.name, { description: metric.help });
  return {
    instrument,
    observe: (snapshot, result) =>
      metric.read(snapshot, (value, labels) => {
        if (value > 0) result.observe(instrument, value, labels);
      }),
  };
}

/** The SDK repeats a series' last value for ever, so an instance that has gone must end on zero. */
function observeGauge(meter: Meter, metric: Metric): Observed {
  const instrument = meter.createObservableGauge(metric.name, { description: metric.help });
  let notZero: Labels[] = [];
  return {
    instrument,
    observe(snapshot, result) {
      const gone = new Map(notZero.map((labels) => [JSON.stringify(labels), labels]));
      notZero = [];
      metric.read(snapshot, (value, labels) => {
        result.observe(instrument, value, labels);
        gone.delete(JSON.stringify(labels));
        if (value !== 0) notZero.push(labels);
      });
      for (const labels of gone.values()) result.observe(instrument, 0, labels);
    },
  };
}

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

  const observed = METRICS.map((metric) =>
    (metric.type === 'counter' ? observeCounter : observeGauge)(meter, metric),
  );
  const instruments = observed.map(({ instrument }) => instrument);
  let stopped = false;
  const observe: BatchObservableCallback = (result) => {
    const snapshot = snapshots.take();
    for (const each of observed) each.observe(snapshot, result);
    // The SDK usually shuts down after the app, and its last export must have the last counts.
    if (stopped) meter.removeBatchObservableCallback(observe, instruments);
  };
  meter.addBatchObservableCallback(observe, instruments);
  return () => void (stopped = true);
}
