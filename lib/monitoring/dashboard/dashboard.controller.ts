import { Controller, Get, NotFoundException, Req, Res, type Type } from '@nestjs/common';
import type { Endpoint } from '../endpoints.js';
import { send, sendJson, type PlatformRequest, type PlatformResponse } from '../platform.js';
import { DashboardData } from './dashboard-data.js';
import { PAGE, SECURITY_POLICY } from './page.generated.js';

export function dashboardController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceDashboardController {
    constructor(private readonly data: DashboardData) {}

    @Decorated
    @Get()
    page(@Res() response: PlatformResponse): void {
      response.header('Content-Security-Policy', SECURITY_POLICY);
      send(response, 'text/html; charset=utf-8', PAGE);
    }

    @Decorated
    @Get('overview')
    async overview(@Res() response: PlatformResponse): Promise<void> {
      sendJson(response, await this.data.overview());
    }

    @Decorated
    @Get('command')
    async command(
      @Req() { query: { key } }: PlatformRequest,
      @Res() response: PlatformResponse,
    ): Promise<void> {
      const detail = typeof key === 'string' ? await this.data.detail(key) : undefined;
      if (detail === undefined) throw new NotFoundException('There is no such command');
      sendJson(response, detail);
    }
  }
  return ResilienceDashboardController;
}
