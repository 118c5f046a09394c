import { Controller, Get, Inject, Res, type Provider, type Type } from '@nestjs/common';
import type { Registry } from 'prom-client';
import { loadPromClient } from '../../optional-peers.js';
import type { Endpoint } from '../endpoints.js';
import { sendStream, type PlatformResponse } from '../platform.js';
import { exposition } from './exposition.js';
import { Families } from './families.js';

const NEW_REGISTRY = Symbol('new prom-client registry');

/** Only an app with the endpoint loads prom-client. */
export const promClient: Provider = {
  provide: NEW_REGISTRY,
  useFactory: async (): Promise<() => Registry> => {
    const { Registry } = await loadPromClient();
    return () => new Registry();
  },
};

export function metricsController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceMetricsController {
    constructor(
      private readonly families: Families,
      @Inject(NEW_REGISTRY) private readonly newRegistry: () => Registry,
    ) {
      // Calls are timed from the boot, not from the first scrape.
      families.list();
    }

    @Decorated
    @Get()
    async scrape(@Res() response: PlatformResponse): Promise<void> {
      const parts = await this.families.snapshot();
      const body = exposition(this.newRegistry, this.families.list(), parts);
      await sendStream(response, this.newRegistry().contentType, body);
    }
  }
  return ResilienceMetricsController;
}
