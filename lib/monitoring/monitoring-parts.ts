import type { ModuleMetadata } from '@nestjs/common';
import { HealthIndicatorService, TerminusModule } from '@nestjs/terminus';
import type { Mistakes } from '../options/mistakes.js';
import { resolveEndpoints } from './endpoints.js';
import { healthController } from './health/health.controller.js';
import { ResilienceHealthIndicator } from './health/resilience.health.js';
import { FleetView } from './snapshot/fleet-view.js';
import { Snapshots } from './snapshot/snapshots.js';

/** What monitoring adds to the module. Only the endpoints that are asked for get a controller. */
export function monitoringParts(options: unknown, mistakes: Mistakes): ModuleMetadata {
  const { imports, health } = resolveEndpoints(options, mistakes);
  return {
    imports: health ? [...imports, TerminusModule] : imports,
    controllers: [health && healthController(health)].filter((type) => type !== undefined),
    providers: [HealthIndicatorService, ResilienceHealthIndicator, Snapshots, FleetView],
    exports: [ResilienceHealthIndicator, Snapshots],
  };
}
