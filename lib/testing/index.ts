export { Clock } from '../engine/clock.js';
export { ManualClock } from './manual-clock.js';
export { ResilienceTestingModule } from './resilience-testing.module.js';
