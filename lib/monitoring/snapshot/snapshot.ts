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
  /** Milliseconds until the force ends, if it does. */
  forcedFor: v.optional(amount),
  /** An operator has changed its options. */
  reconfigured: v.boolean(),
  /** Milliseconds until the last of those changes ends, if they all do. */
  reconfiguredFor: v.optional(amount),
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
  /** A cause is a status, or a code such as `ECONNREFUSED`. */
  lastError: v.optional(v.object({ name: v.string(), cause: v.optional(v.string()), age: amount })),
  /** The time, and the successes, since a call last failed, timed out or was rejected. */
  sinceFault: v.optional(v.object({ age: amount, successes: amount })),
  /** Calls that ended in an error since the start, by cause. */
  causes: v.optional(v.record(v.string(), amount)),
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
  // The rest is as in `InstanceStatus`, and absent from release 0.1. The words are any text, so
  // that a later release may add some.
  state: v.optional(v.string()),
  ejectionReason: v.optional(v.string()),
  lastFailure: v.optional(v.string()),
  requests: v.optional(amount),
  failures: v.optional(amount),
  rate: v.optional(amount),
  errorShare: v.optional(amount),
  latency: v.optional(amount),
});

const service = v.object({ name: v.string(), instances: v.array(instance) });

const priority = v.object({
  name: v.string(),
  /** Requests since the start. */
  served: amount,
  shed: amount,
  /** Requests a second. Absent from a viewer's first reading. */
  servedRate: v.optional(amount),
  shedRate: v.optional(amount),
});

/** The app's own load. */
const load = v.object({
  /** The share of time for which the event loop is busy. Of a fleet: on its busiest replica. */
  utilization: amount,
  /** Requests that wait to begin. */
  waiting: amount,
  /** None without `inbound.shed`. */
  priorities: v.array(priority),
});

/** A stored format: during a deploy two releases read each other's, so new fields must be optional. */
export const snapshotSchema = v.object({
  commands: v.array(command),
  groups: v.array(group),
  services: v.array(service),
  load: v.optional(load),
});

/** An app at one moment, as plain JSON. Times are ages in milliseconds, so clocks need not agree. */
export type Snapshot = v.InferOutput<typeof snapshotSchema>;
export type CommandSnapshot = v.InferOutput<typeof command>;
export type GroupSnapshot = v.InferOutput<typeof group>;
export type ServiceSnapshot = v.InferOutput<typeof service>;
export type InstanceSnapshot = v.InferOutput<typeof instance>;
export type Counts = v.InferOutput<typeof counts>;
export type LoadSnapshot = v.InferOutput<typeof load>;
export type PrioritySnapshot = v.InferOutput<typeof priority>;
