export type { Fleet } from './fleet-options.js';
