import { Controller, Get, Inject, Res, type Provider, type Type } from '@nestjs/common';
import type { Registry } from 'prom-client';
import type { Endpoint } from '../endpoints.js';
import { send, type PlatformResponse } from '../platform.js';
import { ResilienceMetrics } from './resilience-metrics.js';

const REGISTRY = Symbol('ResilienceMetricsRegistry');

export const metricsRegistry: Provider = {
  provide: REGISTRY,
  inject: [ResilienceMetrics],
  useFactory: async (metrics: ResilienceMetrics): Promise<Registry> => {
    // Loaded here, since it loads OpenTelemetry's API and much else.
    const registry = new (await import('prom-client')).Registry();
    metrics.register(registry);
    return registry;
  },
};

export function metricsController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceMetricsController {
    constructor(@Inject(REGISTRY) private readonly registry: Registry) {}

    @Decorated
    @Get()
    async scrape(@Res() response: PlatformResponse): Promise<void> {
      send(response, this.registry.contentType, await this.registry.metrics());
    }
  }
  return ResilienceMetricsController;
}
