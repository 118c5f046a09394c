export { Clock } from '../engine/index.js';
export { ManualClock } from './manual-clock.js';
export { ResilienceTestingModule } from './resilience-testing.module.js';
