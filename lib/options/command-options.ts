import type { ErrorClass, ErrorPredicate, ForcedState, KeyFunction } from '../engine/index.js';
import type { Duration, Numeric } from './schema-parts.js';

// oxlint-disable-next-line typescript/no-explicit-any -- users annotate it with their own types
export type FallbackFunction = (...args: any[]) => unknown;
export type ReturnKind = 'promise' | 'observable';

export interface CircuitBreakerOptions {
  /** Counted calls that the window must hold before the circuit can open. Default: 20. */
  minimumCalls?: Numeric;
  /** The percentage of failures and timeouts that opens the circuit, 1 to 100. Default: 50. */
  failureRate?: Numeric;
  /** The rolling window. Default: 10 s. */
  window?: Duration;
  /** How long the circuit stays open before a trial. Default: 5 s. */
  openFor?: Duration;
  /** Holds the circuit open or closed. Default: not forced. */
  force?: ForcedState;
  /** Also opens when `rate` percent (default 50) of calls take `duration` or longer. Default: off. */
  slowCall?: false | { duration?: Duration; rate?: Numeric };
  /** Also opens on this many failures in a row. Default: off. */
  consecutiveFailures?: Numeric | false;
  /** Trials that must all succeed to close the circuit. Default: 1. */
  trialCalls?: Numeric;
  /** Each failed trial doubles the open period, up to this. Default: `openFor`. */
  maxOpenFor?: Duration;
  /** Reports what the circuit would do and refuses nothing. Default: false. */
  observeOnly?: boolean;
  /** Also opens on the combined counts of the `fleet`. Default: false. */
  shared?: boolean;
}

export interface BulkheadOptions {
  /** Calls that the group may run at once. Default: 256. */
  maxConcurrent?: Numeric;
  /** Calls that may wait for a slot in the group; 0 fails fast. Default: 1024. */
  maxQueue?: Numeric;
  /** How long this command's calls may wait for a slot. Default: half the timeout. */
  maxWait?: Duration;
  /** How long timed-out work that never ends keeps its slot. Default: 5 s. */
  abandonAfter?: Duration;
  /** Finds the group's limit, below `maxConcurrent`, from latency and timeouts. Default: false. */
  adaptive?: boolean;
}

export interface RetryOptions {
  /** The total, the first included. Default: 3. */
  attempts?: Numeric;
  /** The first backoff. It doubles each time, and jitter takes up to half off. Default: 100 ms. */
  delay?: Duration;
  /** The longest backoff. Default: 2 s, or `delay` if that is longer. */
  maxDelay?: Duration;
  /** A timeout for each attempt, inside the call's own. Default: none. */
  attemptTimeout?: Duration | false;
  /** Which failures to retry. Default: all. */
  retryIf?: ErrorPredicate;
}

export interface HedgeOptions {
  /** When to start a second attempt: a duration, or `'p95'` of recent latency. Default: `'p95'`. */
  after?: Duration;
}

export interface RateLimitOptions {
  /** Attempts allowed in each period, and the size of a burst. Required. */
  limit?: Numeric;
  /** The period. Default: 1 s. */
  per?: Duration;
  /** How long a call may wait for its turn. Default: 0. */
  maxWait?: Duration;
}

export interface CacheOptions {
  /** `'request'` shares results within one inbound request. Default: `'app'`. */
  scope?: 'request' | 'app';
  /** Names a call by its arguments. Required for `'app'`; otherwise equal arguments match. */
  keyBy?: KeyFunction;
  /** How long an app-wide value is served. Default: 0, so only concurrent calls share. */
  ttl?: Duration;
  /** How long past its `ttl` a value may stand in for a failed call. Default: 0. */
  staleOnError?: Duration;
  /** App-wide values kept for each method. Default: 1000. */
  maxEntries?: Numeric;
}

export interface ChaosOptions {
  /** The percentage of attempts that fail without running. Default: 0. */
  failureRate?: Numeric;
  /** A delay before each attempt. Default: 0. */
  latency?: Duration;
}

/** The options that `configure()` can change on a running app. */
export interface PolicyOptions {
  /** For the whole call, queueing and retries included; `false` turns it off. Default: 1 s. */
  timeout?: Duration | false;
  /** A timeout also aborts the requests and calls that the body starts. For reads. Default: false. */
  interruptOnTimeout?: boolean;
  /** Default: on. */
  circuitBreaker?: CircuitBreakerOptions | boolean;
  /** Default: on. */
  bulkhead?: BulkheadOptions | boolean;
  /** Default: off. In the module's `defaults` it supplies values but turns nothing on. */
  retry?: RetryOptions | boolean;
  /** Default: off. In the module's `defaults` it supplies values but turns nothing on. */
  hedge?: HedgeOptions | boolean;
  /** Default: off. In the module's `defaults` it supplies values but turns nothing on. */
  cache?: CacheOptions | false;
  /** Default: off. */
  rateLimit?: RateLimitOptions | false;
  /** Injected faults; they act only where the module has `allowChaos`. Default: off. */
  chaos?: ChaosOptions | false;
  /** Gives each value its own circuit and bulkhead; 1,000 are kept. Default: off. */
  partitionBy?: KeyFunction | false;
  /** Past this many running fallbacks, the caller gets the original error. Default: no limit. */
  maxConcurrentFallbacks?: Numeric | false;
  /** Which errors get the fallback. Default: all. */
  fallbackIf?: ErrorPredicate;
  /** Error classes that are the caller's fault; it outranks `isFailure`. Default: none. */
  ignoreErrors?: readonly ErrorClass[];
  /** `false` means that the error is ignored. Default: all but 4xx errors are failures. */
  isFailure?: ErrorPredicate;
  /** An open circuit fails the health check. For readiness, not liveness. Default: false. */
  critical?: boolean;
  /** Safe to send twice, so that a POST or PATCH may be retried. Default: by HTTP method. */
  idempotent?: boolean;
}

/** The options that several commands can be given at once. */
export interface SharedCommandOptions extends PolicyOptions {
  /** Commands of one group share one bulkhead. Default: the command's key. */
  group?: string;
  /** What the method returns, when its declaration does not show it. Default: inferred. */
  returns?: ReturnKind;
}

export interface CommandOptions extends SharedCommandOptions {
  /** Methods given the same key share a command. Default: `Class.method`. */
  key?: string;
  /** A method name or a function; `false` opts out of the class's default. Default: none. */
  fallback?: string | FallbackFunction | false;
}

export interface GroupOptions {
  /** Outranks what the group's commands say. Default: what they say. */
  bulkhead?: BulkheadOptions | boolean;
}
