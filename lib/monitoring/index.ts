export type { EndpointOption, EndpointOptions, EndpointsOptions } from './endpoints-options.js';
export { ResilienceHealthIndicator } from './health/resilience.health.js';
export { ResilienceMetrics } from './metrics/resilience-metrics.js';
