// All that code outside the engine may import from it.
export { CircuitBreaker, type CircuitState } from './breaker/circuit-breaker.js';
export { identityOf } from './cache/cache-key.js';
export { ChaosError } from './chaos/chaos.js';
export { Clock, SystemClock, type Timer } from './clock.js';
export { Command } from './command.js';
export {
  Activity,
  COUNTERS,
  Outcome,
  OUTCOMES,
  type ActivityName,
  type CounterName,
  type OutcomeName,
} from './counters.js';
export { Engine, type CallTrace } from './engine.js';
export { describeError, errorClassOf } from './errors/describe-error.js';
export { withoutCredentials } from './errors/escaped-errors.js';
export { realErrorOf, standIn } from './errors/mapped-errors.js';
export { withoutStack } from './errors/without-stack.js';
export type { CallEvent, FallbackEvent, ResilienceEvent, StateChangeEvent } from './events.js';
export { Group } from './group.js';
export { parseRetryAfter } from './retry/backoff.js';
export { Budget } from './retry/budget.js';
export type {
  BreakerSettings,
  BulkheadLimits,
  EffectiveOptions,
  ErrorClass,
  ErrorPredicate,
  ForcedState,
  KeyFunction,
  Plan,
} from './settings.js';
export { BUCKET_COUNT, mergeHistograms, percentile, type Histogram } from './stats/histogram.js';
export { DEFAULT_WINDOW } from './stats/statistics.js';
export { SLOT_COUNT, Timeline } from './stats/timeline.js';
export { ThrottledLog, type Log } from './throttled-log.js';
export { Watchdog } from './timeout/watchdog.js';
export { PRIORITIES, type PriorityName } from './priority.js';
export { causeOf } from './errors/cause.js';
export { evict } from './cache/cached-work.js';
export type { Attempt } from './call/attempt.js';
export { Call, callAsPromise } from './call/call.js';
export type { Execution } from './call/execution.js';
export {
  isThenable,
  Operation,
  type CallOverrides,
  type Fallback,
  type Invoke,
  type Settle,
} from './call/operation.js';
export { SharedWork } from './call/shared-work.js';
export {
  attemptBarredFromWriting,
  claimWrite,
  reserveWrites,
  type WriteGuard,
} from './call/write-guard.js';
export type { CallContext } from './context/call-context.js';
export { Caller, InboundRequest } from './context/inbound-request.js';
export {
  currentCall,
  currentScope,
  detached,
  requestScope,
  scopes,
  type Scope,
} from './context/scope.js';
export { LinkedList, type Linked } from './linked-list.js';
export { RollingCounts } from './rolling-counts.js';
export { DEFAULT_ABANDON_AFTER } from './settings.js';
