import { Controller, Get, type Type } from '@nestjs/common';
import { HealthCheck, HealthCheckService, type HealthCheckResult } from '@nestjs/terminus';
import type { Endpoint } from '../endpoints.js';
import { ResilienceHealthIndicator } from './resilience.health.js';

export function healthController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceHealthController {
    constructor(
      private readonly health: HealthCheckService,
      private readonly indicator: ResilienceHealthIndicator,
    ) {}

    @Decorated
    @Get()
    @HealthCheck()
    check(): Promise<HealthCheckResult> {
      return this.health.check([() => this.indicator.check()]);
    }
  }
  return ResilienceHealthController;
}
