import {
  Controller,
  Dependencies,
  Get,
  type DynamicModule,
  type ModuleMetadata,
  type Type,
} from '@nestjs/common';
import type * as Terminus from '@nestjs/terminus';
import { ResilienceConfigError } from '../../errors.js';
import type { Endpoint } from '../endpoints.js';
import { ResilienceHealthIndicator } from './resilience.health.js';

class ResilienceHealthModule {}

function healthController({ path, Decorated }: Endpoint, terminus: typeof Terminus): Type {
  @Controller(path)
  @Dependencies(terminus.HealthCheckService, ResilienceHealthIndicator)
  class ResilienceHealthController {
    constructor(
      private readonly health: Terminus.HealthCheckService,
      private readonly indicator: ResilienceHealthIndicator,
    ) {}

    @Decorated
    @Get()
    @terminus.HealthCheck()
    check(): Promise<Terminus.HealthCheckResult> {
      return this.health.check([() => this.indicator.check()]);
    }
  }
  return ResilienceHealthController;
}

/** Stops the boot. A rejection would go unhandled until Nest came to the import. */
function withoutTerminus(cause: unknown): DynamicModule {
  const useFactory = (): never => {
    const mistake =
      'ResilienceModule endpoints: health needs Terminus, which could not be loaded; run: npm install @nestjs/terminus';
    throw Object.assign(new ResilienceConfigError([mistake]), { cause });
  };
  return { module: ResilienceHealthModule, providers: [{ provide: 'Terminus', useFactory }] };
}

/**
 * The health endpoint, which alone loads Terminus.
 * @param imports What the endpoint's decorators inject.
 */
export async function healthModule(
  endpoint: Endpoint,
  imports: NonNullable<ModuleMetadata['imports']>,
): Promise<DynamicModule> {
  let terminus: typeof Terminus;
  // Bundlers let a missing package pass only inside `try`.
  try {
    terminus = await import('@nestjs/terminus');
  } catch (error) {
    return withoutTerminus(error);
  }
  return {
    module: ResilienceHealthModule,
    imports: [...imports, terminus.TerminusModule],
    controllers: [healthController(endpoint, terminus)],
  };
}
