import { Controller, Get, Res, type Type } from '@nestjs/common';
import type { Endpoint } from '../endpoints.js';
import { sendStream, type PlatformResponse } from '../platform.js';
import { Families } from './families.js';
import { CONTENT_TYPE, exposition } from './text-format.js';

export function metricsController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceMetricsController {
    constructor(private readonly families: Families) {
      // Calls are timed from the boot, not from the first scrape.
      families.list();
    }

    @Decorated
    @Get()
    async scrape(@Res() response: PlatformResponse): Promise<void> {
      const parts = await this.families.snapshot();
      await sendStream(response, CONTENT_TYPE, exposition(this.families.list(), parts));
    }
  }
  return ResilienceMetricsController;
}
