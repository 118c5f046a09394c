export { ResilienceInterceptor } from './resilience.interceptor.js';
export type { InboundOptions } from '../../options/inbound-options.js';
