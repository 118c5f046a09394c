// Moves 1 GB one way, and reports the speed and how far the process's memory grew.
import { startApp } from './app.js';
import { Body, Get, Put } from '@nestjs/common';
import { remote, ResilientClient, Streamed } from 'nestjs-breakwater';
import type { Readable } from 'node:stream';
import { request } from 'undici';
import { programInput } from '../harness.js';
import { countBytes, GIGABYTE, gigabyte } from './gigabyte.js';

export interface TransferInput {
  contender: 'client' | 'undici';
  direction: 'down' | 'up';
  url: string;
}

export interface Transfer {
  megabytesPerSecond: number;
  growth: number;
}

@ResilientClient({ name: 'shop', timeout: '1m' })
class Files {
  @Get('file') @Streamed() download(): Promise<Readable> {
    return remote();
  }
  @Put('file') upload(@Body() body: Readable): Promise<number> {
    return remote(body);
  }
}

const { contender, direction, url } = programInput<TransferInput>();
const files =
  contender === 'client'
    ? (await startApp(url, { providers: [Files] })).get(Files)
    : {
        download: async () => (await request(`${url}/file`)).body,
        upload: async (body: Readable) =>
          (await request(`${url}/file`, { method: 'PUT', body })).body.json(),
      };

const before = process.memoryUsage.rss();
let peak = before;
setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 20);
const start = performance.now();
const bytes = await (direction === 'down'
  ? countBytes(await files.download())
  : files.upload(gigabyte()));
if (bytes !== GIGABYTE) throw new Error(`${String(bytes)} bytes arrived`);
const seconds = (performance.now() - start) / 1000;
process.send!({
  megabytesPerSecond: 1024 / seconds,
  growth: (peak - before) / 2 ** 20,
} satisfies Transfer);
