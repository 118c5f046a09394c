export { Clock } from '../engine/index.js';
export { ManualClock } from './manual-clock.js';
export {
  ResilienceTestingModule,
  type ResilienceTestingOptions,
} from './resilience-testing.module.js';
export type { Stub } from './stub-dispatcher.js';
