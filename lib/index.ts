export type { CommandHandle, OverrideOptions, Receipt } from './commands/command-handle.js';
export type { CommandStats, Latency } from './commands/command-stats.js';
export {
  ChaosError,
  currentCall,
  detached,
  type CallContext,
  type CallEvent,
  type CircuitState,
  type EffectiveOptions,
  type FallbackEvent,
  type ForcedState,
  type OutcomeName,
  type ResilienceEvent,
  type StateChangeEvent,
} from './engine/index.js';
export {
  BulkheadFullError,
  CallCancelledError,
  CircuitOpenError,
  CommandTimeoutError,
  NoInstanceError,
  OverloadedError,
  RateLimitedError,
  RemoteCallError,
  ResilienceConfigError,
  ResilienceError,
  type ResilienceErrorBody,
  type ResilienceErrorCode,
  type UpstreamReply,
} from './errors.js';
export type { Fleet } from './fleet/fleet-options.js';
export type { FetchOptions } from './nest/fetch-factory.js';
export type {
  AccessToken,
  ClientInterceptor,
  ClientRequest,
  ClientResponse,
  SendRequest,
  TokenSource,
  TransportOptions,
} from './services/transport-options.js';
export type { ErrorMapper, ResilientClientOptions } from './http/client/client-options.js';
export { remote } from './http/client/remote.js';
export type { ReplySchema } from './http/client/reply-schema.js';
export { FullResponse, Returns, Streamed } from './http/client/reply.decorators.js';
export { ResilientClient } from './http/client/resilient-client.decorator.js';
export type {
  FeatureOptions,
  RegistrationOptions,
  ResilienceModuleOptions,
  ResilienceOptions,
} from './module-options.js';
export type {
  EndpointOption,
  EndpointOptions,
  EndpointsOptions,
} from './monitoring/endpoints-options.js';
export { ResilienceHealthIndicator } from './monitoring/health/resilience.health.js';
export { ResilienceMetrics } from './monitoring/metrics/resilience-metrics.js';
export { Batched, type BatchedOptions } from './nest/batching/batched.decorator.js';
export * from './nest/inbound/public.js';
export type { FailedCallInfo } from './nest/methods/fallback-types.js';
export { ResilienceService } from './nest/resilience.service.js';
export { ResilientCommand, type RunOptions } from './nest/resilient-command.js';
export {
  Resilient,
  ResilientDefaults,
  type ResilientDefaultsOptions,
  type ResilientOptions,
} from './nest/resilient.decorator.js';
export type {
  BulkheadOptions,
  CacheOptions,
  ChaosOptions,
  CircuitBreakerOptions,
  CommandOptions,
  GroupOptions,
  HedgeOptions,
  PolicyOptions,
  RateLimitOptions,
  RetryOptions,
  SharedCommandOptions,
} from './options/command-options.js';
export type { CommandMatcher } from './options/module-settings.js';
export type { Duration, Numeric } from './options/schema-parts.js';
export { ResilienceModule } from './resilience.module.js';
export type { Discovery, DiscoveryHost, DiscoverySession } from './services/discovery.js';
export type { EurekaOptions, EurekaRegistration } from './services/eureka/eureka-options.js';
export { eureka } from './services/eureka/eureka.js';
export type {
  HeaderSource,
  HeaderValues,
  ServiceOptions,
  TlsOptions,
} from './services/service-options.js';
export type { ShutdownOptions } from './shutdown/shutdown-options.js';
