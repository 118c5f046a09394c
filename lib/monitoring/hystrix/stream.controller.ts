import { Controller, Get, Res, type Type } from '@nestjs/common';
import { posix } from 'node:path';
import type { Endpoint } from '../endpoints.js';
import type { PlatformResponse } from '../platform.js';
import { HystrixStreams } from './hystrix-streams.js';

export function streamController({ path, Decorated }: Endpoint): Type {
  @Controller()
  class ResilienceStreamController {
    constructor(private readonly streams: HystrixStreams) {}

    @Decorated
    @Get(path)
    hystrix(@Res() response: PlatformResponse): void {
      this.streams.own.attach(response);
    }

    @Decorated
    @Get(posix.resolve(path, '../turbine.stream'))
    turbine(@Res() response: PlatformResponse): void {
      this.streams.fleet.attach(response);
    }
  }
  return ResilienceStreamController;
}
