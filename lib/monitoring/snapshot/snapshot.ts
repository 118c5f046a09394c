import * as v from 'valibot';
import {
  BUCKET_COUNT,
  COUNTERS,
  OUTCOMES,
  SLOT_COUNT,
  type Histogram,
} from '../../engine/index.js';

const amount = v.pipe(v.number(), v.finite(), v.minValue(0));
const state = v.picklist(['closed', 'open', 'half-open']);

/** Names that would hold zero or nothing are left out. */
function sparse<Name extends string, T>(
  names: readonly Name[],
  value: v.GenericSchema<T>,
): v.GenericSchema<Partial<Record<Name, T>>> {
  return v.object(v.entriesFromList(names, v.optional(value))) as never;
}

const counts = sparse(COUNTERS, amount);

const histogram: v.GenericSchema<Histogram> = v.object({
  count: amount,
  sum: amount,
  min: amount,
  max: amount,
  buckets: v.pipe(
    v.array(amount),
    v.maxLength(2 * BUCKET_COUNT),
    v.check((pairs) => pairs.length % 2 === 0),
  ),
});

/** The options that views show beside the counts. An absent one is off. */
const settings = v.object({
  timeout: v.optional(amount),
  circuit: v.optional(
    v.object({
      minimumCalls: amount,
      failureRate: amount,
      openFor: amount,
      observeOnly: v.boolean(),
    }),
  ),
  bulkhead: v.boolean(),
  maxConcurrentFallbacks: v.optional(amount),
  cache: v.boolean(),
  critical: v.boolean(),
});

const command = v.object({
  key: v.string(),
  group: v.string(),
  state,
  forced: v.optional(v.picklist(['open', 'closed'])),
  /** An operator has changed its options. */
  reconfigured: v.boolean(),
  /** Calls a second. */
  rate: amount,
  /** The milliseconds that `recent` covers. */
  window: amount,
  recent: counts,
  totals: counts,
  /** Calls in each slot of five seconds, newest first. */
  history: sparse(OUTCOMES, v.pipe(v.array(amount), v.maxLength(SLOT_COUNT))),
  active: amount,
  peak: amount,
  overdue: amount,
  queued: amount,
  runningLatency: histogram,
  /** With the time spent waiting. Absent if that would make no difference. */
  totalLatency: v.optional(histogram),
  partitions: v.optional(v.object({ count: amount, open: amount, halfOpen: amount })),
  cacheSize: v.optional(amount),
  lastError: v.optional(v.object({ name: v.string(), age: amount })),
  /** Newest first. */
  changes: v.array(
    v.object({ from: state, to: state, reason: v.string(), partitioned: v.boolean(), age: amount }),
  ),
  settings,
});

const group = v.object({
  name: v.string(),
  /** Bodies that are running, those in partitions and those that need no slot included. */
  active: amount,
  peak: amount,
  slotsTaken: amount,
  queued: amount,
  /** `maxConcurrent`, or less while it is adaptive. */
  limit: amount,
  maxConcurrent: amount,
  maxQueue: amount,
  adaptive: v.boolean(),
});

const instance = v.object({
  url: v.string(),
  inFlight: amount,
  /** How many replicas have ejected it. */
  ejected: amount,
  /** Milliseconds until it is tried again. */
  ejectedFor: amount,
});

const service = v.object({ name: v.string(), instances: v.array(instance) });

/** A stored format: during a deploy two releases read each other's, so new fields must be optional. */
export const snapshotSchema = v.object({
  commands: v.array(command),
  groups: v.array(group),
  services: v.array(service),
});

/** An app at one moment, as plain JSON. Times are ages in milliseconds, so clocks need not agree. */
export type Snapshot = v.InferOutput<typeof snapshotSchema>;
export type CommandSnapshot = v.InferOutput<typeof command>;
export type GroupSnapshot = v.InferOutput<typeof group>;
export type ServiceSnapshot = v.InferOutput<typeof service>;
export type InstanceSnapshot = v.InferOutput<typeof instance>;
export type Counts = v.InferOutput<typeof counts>;
