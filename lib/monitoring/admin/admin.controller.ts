import { Controller, HttpStatus, Post, Req, Res, UseGuards, type Type } from '@nestjs/common';
import type { Endpoint } from '../endpoints.js';
import { sendJson, type PlatformRequest, type PlatformResponse } from '../platform.js';
import { Admin } from './admin.js';
import { sameOriginGuard } from './same-origin.guard.js';

export function adminController({ path, Decorated }: Endpoint): Type {
  @Controller(path)
  class ResilienceAdminController {
    constructor(private readonly admin: Admin) {}

    /** The key is in the body, since it may hold anything that a path cannot. */
    @UseGuards(sameOriginGuard)
    @Decorated
    @Post(':action')
    async perform(
      @Req() { params, body, ip = 'unknown' }: PlatformRequest,
      @Res() response: PlatformResponse,
    ): Promise<void> {
      const reply = await this.admin.perform(params.action!, body, ip);
      // Not a success, so that a script notices a change which the fleet did not get.
      const status = reply.delivery === 'failed' ? HttpStatus.BAD_GATEWAY : HttpStatus.OK;
      sendJson(response.status(status), JSON.stringify(reply));
    }
  }
  return ResilienceAdminController;
}
