import {
  DEFAULT_ABANDON_AFTER,
  type BreakerSettings,
  type BulkheadLimits,
  type EffectiveOptions,
} from '../engine/index.js';
import type { FlatOptions } from './flat-options.js';

export const DEFAULT_TIMEOUT = 1000;

type Read = <T>(path: string, builtIn: T) => T;

function reader(flat: FlatOptions): Read {
  return <T>(path: string, builtIn: T): T => (flat[path] as T | undefined) ?? builtIn;
}

export function resolveLimits(flat: FlatOptions): BulkheadLimits {
  const read = reader(flat);
  return {
    maxConcurrent: read('bulkhead.maxConcurrent', 256),
    maxQueue: read('bulkhead.maxQueue', 1024),
    adaptive: read('bulkhead.adaptive', false),
  };
}

function resolveBreaker(read: Read): BreakerSettings {
  const openFor = read('circuitBreaker.openFor', 5000);
  return Object.freeze({
    minimumCalls: read('circuitBreaker.minimumCalls', 20),
    failureRate: read('circuitBreaker.failureRate', 50),
    window: read('circuitBreaker.window', 10_000),
    openFor,
    force: read('circuitBreaker.force', undefined),
    slowCall: read<boolean>('circuitBreaker.slowCall', false) && {
      duration: read('circuitBreaker.slowCall.duration', Infinity),
      rate: read('circuitBreaker.slowCall.rate', 50),
    },
    consecutiveFailures: read('circuitBreaker.consecutiveFailures', false),
    trialCalls: read('circuitBreaker.trialCalls', 1),
    maxOpenFor: Math.max(openFor, read('circuitBreaker.maxOpenFor', openFor)),
    observeOnly: read('circuitBreaker.observeOnly', false),
    shared: read('circuitBreaker.shared', false),
  });
}

/** Fills in the built-in defaults. The result has one fixed shape, which keeps calls fast. */
export function resolveOptions(
  key: string,
  group: string,
  flat: FlatOptions,
  limits: BulkheadLimits,
): EffectiveOptions {
  const read = reader(flat);
  const isOn = (section: string, builtIn: boolean = false): boolean => read(section, builtIn);
  const timeout = read<number | false>('timeout', DEFAULT_TIMEOUT);
  const idempotent = read('idempotent', true);
  const retryDelay = read('retry.delay', 100);
  return Object.freeze({
    key,
    group,
    timeout,
    interruptOnTimeout: read('interruptOnTimeout', false),
    circuitBreaker: isOn('circuitBreaker', true) && resolveBreaker(read),
    bulkhead:
      isOn('bulkhead', true) &&
      Object.freeze({
        maxConcurrent: limits.maxConcurrent,
        maxQueue: limits.maxQueue,
        adaptive: limits.adaptive,
        maxWait: read('bulkhead.maxWait', (timeout || Infinity) / 2),
        abandonAfter: read('bulkhead.abandonAfter', DEFAULT_ABANDON_AFTER),
      }),
    retry: isOn('retry') &&
      idempotent && {
        attempts: read('retry.attempts', 3),
        delay: retryDelay,
        maxDelay: read('retry.maxDelay', Math.max(2000, retryDelay)),
        attemptTimeout: read<number | false>('retry.attemptTimeout', false),
        retryIf: read('retry.retryIf', undefined),
      },
    hedge: isOn('hedge') && idempotent && { after: read('hedge.after', 'p95' as const) },
    cache: isOn('cache') && {
      scope: read('cache.scope', 'app' as const),
      keyBy: read('cache.keyBy', undefined),
      ttl: read('cache.ttl', 0),
      staleOnError: read('cache.staleOnError', 0),
      maxEntries: read('cache.maxEntries', 1000),
    },
    rateLimit: isOn('rateLimit') &&
      'rateLimit.limit' in flat && {
        limit: read('rateLimit.limit', 1),
        per: read('rateLimit.per', 1000),
        maxWait: read('rateLimit.maxWait', 0),
      },
    chaos: isOn('chaos') && {
      failureRate: read('chaos.failureRate', 0),
      latency: read('chaos.latency', 0),
    },
    partitionBy: read('partitionBy', false),
    maxConcurrentFallbacks: read('maxConcurrentFallbacks', false),
    fallbackIf: read('fallbackIf', undefined),
    ignoreErrors: read('ignoreErrors', []),
    isFailure: read('isFailure', undefined),
    critical: read('critical', false),
    idempotent,
  });
}
