import type { ModuleMetadata, Provider, Type } from '@nestjs/common';
import { HeaderHooks } from '../http/header-hooks.js';
import type { Mistakes } from '../options/mistakes.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { adminController } from './admin/admin.controller.js';
import { Admin } from './admin/admin.js';
import { dashboardData } from './dashboard/dashboard-data.js';
import { dashboardController } from './dashboard/dashboard.controller.js';
import { resolveEndpoints } from './endpoints.js';
import { healthModule } from './health/health.module.js';
import { ResilienceHealthIndicator } from './health/resilience.health.js';
import { HystrixStreams } from './hystrix/hystrix-streams.js';
import { streamController } from './hystrix/stream.controller.js';
import { Families } from './metrics/families.js';
import { metricsController, promClient } from './metrics/metrics.controller.js';
import { ResilienceMetrics } from './metrics/resilience-metrics.js';
import { FleetView } from './snapshot/fleet-view.js';
import { Snapshots } from './snapshot/snapshots.js';

/** What monitoring adds to the module. Only the endpoints that are asked for get a controller. */
export function monitoringParts(options: unknown, mistakes: Mistakes): ModuleMetadata {
  const { imports, health, metrics, stream, dashboard, admin } = resolveEndpoints(
    options,
    mistakes,
  );
  const exports = [ResilienceHealthIndicator, ResilienceMetrics, Snapshots];
  const controllers: Type[] = [];
  const providers: Provider[] = [...exports, FleetView, Families];
  const mount = (controller: Type, ...needs: Provider[]): void => {
    controllers.push(controller);
    providers.push(...needs);
  };
  if (metrics) mount(metricsController(metrics), promClient);
  if (stream) mount(streamController(stream), HystrixStreams);
  if (dashboard) mount(dashboardController(dashboard), dashboardData(dashboard, admin));
  if (admin) mount(adminController(admin), Admin);
  return {
    imports: health ? [...imports, healthModule(health, imports)] : imports,
    controllers,
    providers,
    // The OpenTelemetry module injects the last two.
    exports: [...exports, HeaderHooks, ServiceDirectory],
  };
}
