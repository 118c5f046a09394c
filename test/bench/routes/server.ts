import 'reflect-metadata';
import { Controller, Get, Module, Param, type NestInterceptor } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Resilient, ResilienceModule } from 'nestjs-breakwater';
import Opossum from 'opossum';
import { programInput } from '../harness.js';

export interface Setup {
  platform: 'express' | 'fastify';
  library: 'none' | 'opossum' | 'breakwater' | 'breakwater without context';
}

const { platform, library } = programInput<Setup>();

const products = (count: number) =>
  Array.from({ length: count }, (_, id) => ({ id, name: `Product ${id}`, price: id * 1.25 }));
const REPLIES: Record<string, unknown> = { small: products(1), large: products(2000) };
const work = async (size: string) => REPLIES[size];
const fallback = () => [];

@Controller('plain')
class Plain {
  @Get(':size')
  get(@Param('size') size: string) {
    return work(size);
  }
}

@Controller('protected')
class BehindBreakwater {
  @Get(':size')
  @Resilient({ fallback })
  get(@Param('size') size: string): Promise<unknown> {
    return work(size);
  }
}

@Controller('protected')
class BehindOpossum {
  private readonly breaker = new Opossum(work, { timeout: 1000, capacity: 256 }).fallback(fallback);

  @Get(':size')
  get(@Param('size') size: string) {
    return this.breaker.fire(size);
  }
}

const passThrough: NestInterceptor = { intercept: (_, next) => next.handle() };

@Module(
  library.startsWith('breakwater')
    ? {
        imports: [ResilienceModule.forRoot({ context: library === 'breakwater' })],
        controllers: [Plain, BehindBreakwater],
      }
    : { controllers: library === 'opossum' ? [Plain, BehindOpossum] : [Plain] },
)
class App {}

const adapter = platform === 'express' ? new ExpressAdapter() : new FastifyAdapter();
const app = await NestFactory.create(App, adapter, { logger: false });
if (library === 'opossum') app.useGlobalInterceptors(passThrough);
await app.listen(0, '127.0.0.1');
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send!((user + system) / 1e6);
});
process.send!(await app.getUrl());
