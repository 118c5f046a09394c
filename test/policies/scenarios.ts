import fc from 'fast-check';
import type { PolicyOptions } from 'nestjs-breakwater';

export const KEYS = ['a', 'b', 'c'] as const;
export const KINDS = ['promise', 'observable', 'run'] as const;
export type Key = (typeof KEYS)[number];

export interface CallSpec {
  key: Key;
  kind: (typeof KINDS)[number];
  /** Names its partition and its cache entry. */
  tenant: number;
  /** Only a `run` can have its own. */
  timeout: number | false | undefined;
  hasFallback: boolean;
  /** What each attempt does, in turn. */
  attempts: { takes: number; ends: 'value' | 'failure' | 'not found'; heedsAbort: boolean }[];
  nested: CallSpec[];
}

const key = fc.constantFrom(...KEYS);
const duration = fc.constantFrom(0, 1, 10, 30, 50, 100, 200, 600);
const positive = fc.constantFrom(10, 50, 100, 300);
const orOff = <T>(on: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: on, weight: 3 }, { arbitrary: fc.constant(false as const), weight: 1 });
const upTo = (max: number, min = 1) => fc.integer({ min, max });
const someOf = <T extends Record<string, fc.Arbitrary<unknown>>>(fields: T) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });

function callSpec(depth: number): fc.Arbitrary<CallSpec> {
  const attempt = fc.record({
    takes: duration,
    ends: fc.constantFrom('value', 'value', 'failure', 'failure', 'not found'),
    heedsAbort: fc.boolean(),
  });
  return fc.record({
    key,
    kind: fc.constantFrom(...KINDS),
    tenant: upTo(2),
    timeout: fc.option(orOff(positive), { nil: undefined, freq: 2 }),
    hasFallback: fc.boolean(),
    attempts: fc.array(attempt, { minLength: 1, maxLength: 3 }),
    nested:
      depth === 0
        ? fc.constant<CallSpec[]>([])
        : fc.oneof(fc.constant<CallSpec[]>([]), fc.array(callSpec(depth - 1), { maxLength: 2 })),
  });
}

const circuit = {
  minimumCalls: upTo(4),
  failureRate: upTo(100),
  window: positive,
  openFor: positive,
};
const bulkhead = { maxConcurrent: upTo(4), maxQueue: upTo(4, 0), maxWait: duration };

export const coreOptions = someOf({
  timeout: orOff(positive),
  circuitBreaker: orOff(someOf(circuit)),
  bulkhead: someOf(bulkhead),
  maxConcurrentFallbacks: orOff(upTo(2)),
}) as fc.Arbitrary<PolicyOptions>;

/** A method's argument is the spec; a `run` brings key functions of its own. */
const byTenant = (spec: CallSpec) => spec.tenant;

export const allOptions = someOf({
  timeout: orOff(positive),
  circuitBreaker: orOff(
    someOf({
      ...circuit,
      slowCall: orOff(fc.record({ duration: positive })),
      consecutiveFailures: orOff(upTo(3)),
      trialCalls: upTo(3),
      maxOpenFor: fc.constant(600),
      observeOnly: fc.boolean(),
    }),
  ),
  bulkhead: someOf({ ...bulkhead, adaptive: fc.boolean() }),
  retry: orOff(someOf({ attempts: upTo(3), delay: duration, attemptTimeout: orOff(positive) })),
  hedge: orOff(fc.record({ after: fc.oneof(positive, fc.constant('p95')) })),
  rateLimit: orOff(fc.record({ limit: upTo(4), per: positive, maxWait: duration })),
  cache: orOff(
    fc.record({
      keyBy: fc.constant(byTenant),
      ttl: duration,
      staleOnError: duration,
      maxEntries: upTo(2),
    }),
  ),
  chaos: orOff(fc.record({ failureRate: upTo(40, 0), latency: fc.constantFrom(0, 20) })),
  partitionBy: orOff(fc.constant(byTenant)),
}) as fc.Arbitrary<PolicyOptions>;

export type Step =
  | { do: 'call'; spec: CallSpec; copies: number }
  | { do: 'advance' | 'stall'; time: number }
  | { do: 'cancel'; index: number }
  | { do: 'force'; key: Key; state: 'open' | 'closed' | undefined }
  | { do: 'reset' | 'evict'; key: Key }
  | { do: 'configure'; key: Key; options: PolicyOptions };

export interface Scenario {
  /** One set for each key. */
  initial: PolicyOptions[];
  steps: Step[];
}

export function scenarios(options: fc.Arbitrary<PolicyOptions>): fc.Arbitrary<Scenario> {
  const step = (
    weight: number,
    name: Step['do'],
    fields: Record<string, fc.Arbitrary<unknown>>,
  ) => ({
    weight,
    arbitrary: fc.record({ do: fc.constant(name), ...fields }) as fc.Arbitrary<Step>,
  });
  const steps = fc.oneof(
    step(10, 'call', { spec: callSpec(2), copies: upTo(3) }),
    step(7, 'advance', { time: duration }),
    step(1, 'stall', { time: positive }),
    step(3, 'cancel', { index: upTo(4) }),
    step(1, 'force', { key, state: fc.constantFrom('open', 'closed', undefined, undefined) }),
    step(1, 'reset', { key }),
    step(1, 'evict', { key }),
    step(2, 'configure', { key, options }),
  );
  return fc.record({
    initial: fc.array(options, { minLength: KEYS.length, maxLength: KEYS.length }),
    steps: fc.array(steps, { maxLength: 40, size: 'max' }),
  });
}
