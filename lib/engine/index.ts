// All that code outside the engine may import from it.
export { CircuitBreaker, type CircuitState } from './breaker/circuit-breaker.js';
export { identityOf } from './cache/cache-key.js';
export { Admission } from './call/admission.js';
export { evict } from './call/cache-place.js';
export { callAsPromise, createCall } from './call/create-call.js';
export { Execution } from './call/execution.js';
export {
  isThenable,
  type CallOverrides,
  type Fallback,
  type Invoke,
  type Operation,
  type Settle,
  type WorkingAttempt,
} from './call/operation.js';
export { SharedRun } from './call/shared-run.js';
export { Ties } from './call/ties.js';
export { ChaosError } from './chaos/chaos.js';
export { Clock, SystemClock, type Timer } from './clock.js';
export { Cohort } from './cohort.js';
export { Command } from './command.js';
export { AttemptContext, type CallContext } from './context/call-context.js';
export { Caller, InboundRequest } from './context/inbound-request.js';
export { Interruption, type ErrorLabel, type NestedCall } from './context/interruption.js';
export { currentCall, detached, Scope, scopes, type RunningAttempt } from './context/scope.js';
export { SharedScope, type SharingCall } from './context/shared-scope.js';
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
export { BY_CALLER, hadFairChance, type Cut } from './timeout/cut.js';
export { Watchdog } from './timeout/watchdog.js';
export { PRIORITIES, type PriorityName } from './priority.js';
export { causeOf } from './errors/cause.js';
