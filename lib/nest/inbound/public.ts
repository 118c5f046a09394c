export type { InboundOptions, ShedOptions } from '../../options/inbound-options.js';
export type { InboundStats } from './inbound-load.js';
export { Priority } from './priority/priority.decorator.js';
export { ResilienceInterceptor } from './resilience.interceptor.js';
