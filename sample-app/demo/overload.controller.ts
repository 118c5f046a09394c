import { ConflictException, Controller, Get, HttpCode, Post, Query, Req } from '@nestjs/common';
import { Priority } from 'nestjs-breakwater';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Worker } from 'node:worker_threads';
import type { Crowd, CrowdReport } from './crowd.js';

const RENDER_TIME = 20;

/** Makes the app overload itself: a crowd browses five times faster than the page can be made. */
@Controller('demo')
export class OverloadController {
  private isCrowded: boolean = false;

  /** Stands in for a page that takes the CPU a while to render. */
  @Get('browse')
  @Priority('low')
  browse(): string {
    const end = performance.now() + RENDER_TIME;
    while (performance.now() < end);
    return 'The catalogue';
  }

  /** Answers when the crowd has gone, with what became of its requests. */
  @Post('overload')
  @HttpCode(200)
  @Priority('critical')
  async overload(
    @Req() request: IncomingMessage,
    @Query('seconds') seconds?: string,
  ): Promise<CrowdReport> {
    if (this.isCrowded) throw new ConflictException('The crowd is here already');
    const workerData: Crowd = {
      url: `http://127.0.0.1:${request.socket.localPort}`,
      seconds: Math.min(Number(seconds) || 10, 60),
      pagesPerSecond: (5 * 1000) / RENDER_TIME,
    };
    // On this thread the crowd would slow down with the app, as real callers do not.
    const crowd = new Worker(new URL('crowd.js', import.meta.url), { workerData });
    this.isCrowded = true;
    try {
      return ((await once(crowd, 'message')) as [CrowdReport])[0];
    } finally {
      this.isCrowded = false;
      await crowd.terminate();
    }
  }
}
