/* oxlint-disable typescript/no-explicit-any -- users annotate these with their own types */
export type ErrorPredicate = (error: any) => boolean;
export type KeyFunction = (...args: any[]) => string | number;
/* oxlint-enable typescript/no-explicit-any */
export type ErrorClass = abstract new (...args: never[]) => unknown;
export type ForcedState = 'open' | 'closed';

export const DEFAULT_ABANDON_AFTER = 5000;

export interface BreakerSettings {
  readonly minimumCalls: number;
  readonly failureRate: number;
  readonly window: number;
  readonly openFor: number;
  readonly force: ForcedState | undefined;
  readonly slowCall: { readonly duration: number; readonly rate: number } | false;
  readonly consecutiveFailures: number | false;
  readonly trialCalls: number;
  readonly maxOpenFor: number;
  readonly observeOnly: boolean;
  readonly shared: boolean;
}

/** The bulkhead options that belong to a group. */
export interface BulkheadLimits {
  readonly maxConcurrent: number;
  readonly maxQueue: number;
  readonly adaptive: boolean;
}

export interface BulkheadSettings extends BulkheadLimits {
  readonly maxWait: number;
  readonly abandonAfter: number;
}

export interface RetrySettings {
  readonly attempts: number;
  readonly delay: number;
  readonly maxDelay: number;
  readonly attemptTimeout: number | false;
  readonly retryIf: ErrorPredicate | undefined;
}

export interface HedgeSettings {
  readonly after: number | 'p95';
}

export interface RateLimitSettings {
  readonly limit: number;
  readonly per: number;
  readonly maxWait: number;
}

export interface CacheSettings {
  readonly scope: 'request' | 'app';
  readonly keyBy: KeyFunction | undefined;
  readonly ttl: number;
  readonly staleOnError: number;
  readonly maxEntries: number;
}

export interface ChaosSettings {
  readonly failureRate: number;
  readonly latency: number;
}

/** A command's options after merging. Durations are milliseconds, and `false` means off. */
export interface EffectiveOptions {
  readonly key: string;
  readonly group: string;
  readonly timeout: number | false;
  readonly interruptOnTimeout: boolean;
  readonly circuitBreaker: BreakerSettings | false;
  readonly bulkhead: BulkheadSettings | false;
  readonly retry: RetrySettings | false;
  readonly hedge: HedgeSettings | false;
  readonly cache: CacheSettings | false;
  readonly rateLimit: RateLimitSettings | false;
  readonly chaos: ChaosSettings | false;
  readonly partitionBy: KeyFunction | false;
  readonly maxConcurrentFallbacks: number | false;
  readonly fallbackIf: ErrorPredicate | undefined;
  readonly ignoreErrors: readonly ErrorClass[];
  readonly isFailure: ErrorPredicate | undefined;
  readonly critical: boolean;
  readonly idempotent: boolean;
}

/** All that a call needs to know. It keeps the plan it began with. */
export interface Plan {
  readonly options: EffectiveOptions;
  /** The module's `commands` or an operator set the timeout, so a call cannot choose its own. */
  readonly timeoutIsPinned: boolean;
  /** Nobody set `maxWait`, so it is half of each call's own timeout. */
  readonly maxWaitFollowsTimeout: boolean;
  /** Someone wrote `idempotent: true` for this command, so its POSTs may be sent again. */
  readonly isMarkedIdempotent: boolean;
}
