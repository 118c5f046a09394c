import * as v from 'valibot';
import type { ErrorClass, ErrorPredicate, KeyFunction } from '../engine/index.js';
import type { FallbackFunction } from './command-options.js';
import {
  callback,
  count,
  duration,
  durationOrZero,
  flag,
  mustBe,
  name,
  oneOf,
  orOff,
  percent,
  section,
  switchable,
} from './schema-parts.js';

const predicate = callback<ErrorPredicate>();

const errorClasses = v.custom<readonly ErrorClass[]>(
  (input) =>
    Array.isArray(input) && input.every((item) => typeof item === 'function' && item.prototype),
  mustBe('a list of error classes'),
);

export const fallback = v.custom<string | FallbackFunction | false>(
  (input) => input === false || typeof input === 'function' || v.is(name, input),
  mustBe('a method name, a function or false'),
);

export const forcedState = oneOf('open', 'closed');
export const timeout = orOff(duration);

const circuitBreaker = section({
  minimumCalls: count(1),
  failureRate: percent(1),
  window: duration,
  openFor: duration,
  force: forcedState,
  slowCall: orOff(section({ duration, rate: percent(1) })),
  consecutiveFailures: orOff(count(1)),
  trialCalls: count(1),
  maxOpenFor: duration,
  observeOnly: flag,
  shared: flag,
});

const bulkhead = switchable(
  section({
    maxConcurrent: count(1),
    maxQueue: count(0),
    maxWait: durationOrZero,
    abandonAfter: durationOrZero,
    adaptive: flag,
  }),
);

const retry = section({
  attempts: count(1),
  delay: durationOrZero,
  maxDelay: durationOrZero,
  attemptTimeout: timeout,
  retryIf: predicate,
});

const hedge = section({
  after: v.lazy((input) => (input === 'p95' ? v.literal('p95') : duration)),
});

const cache = section({
  scope: oneOf('request', 'app'),
  keyBy: callback<KeyFunction>(),
  ttl: durationOrZero,
  staleOnError: durationOrZero,
  maxEntries: count(1),
});

export const policyEntries = {
  timeout,
  interruptOnTimeout: flag,
  circuitBreaker: switchable(circuitBreaker),
  bulkhead,
  retry: switchable(retry),
  hedge: switchable(hedge),
  cache: switchable(cache),
  rateLimit: switchable(section({ limit: count(1), per: duration, maxWait: durationOrZero })),
  chaos: switchable(section({ failureRate: percent(0), latency: durationOrZero })),
  partitionBy: orOff(callback<KeyFunction>()),
  maxConcurrentFallbacks: orOff(count(1)),
  fallbackIf: predicate,
  ignoreErrors: errorClasses,
  isFailure: predicate,
  critical: flag,
  idempotent: flag,
};

export const sharedEntries = {
  ...policyEntries,
  group: name,
  returns: oneOf('promise', 'observable'),
};

export const policySchema = section(policyEntries);
export const sharedSchema = section(sharedEntries);
export const keyedSchema = section({ ...sharedEntries, fallback });
export const commandSchema = section({ ...sharedEntries, key: name, fallback });
export const groupSchema = section({ bulkhead });

/** Options from one source, checked, with numbers as numbers and durations in milliseconds. */
export type Layer = v.InferOutput<typeof commandSchema>;
