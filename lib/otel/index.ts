export { ResilienceOtelModule, type ResilienceOtelOptions } from './resilience-otel.module.js';
