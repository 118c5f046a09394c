export type { EurekaOptions, EurekaRegistration } from './eureka-options.js';
export { eureka } from './eureka.js';
