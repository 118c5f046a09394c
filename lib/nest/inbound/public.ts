export { ResilienceInterceptor } from './resilience.interceptor.js';
export type { InboundOptions } from '../../options/inbound-options.js';
export type { InboundStats } from './inbound-load.js';
