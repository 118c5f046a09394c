import 'reflect-metadata';
import { Controller, Get, Module, Param } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Priority, Resilient, ResilienceModule } from 'nestjs-breakwater';
import Opossum from 'opossum';
import { programInput } from '../harness.js';
import { ADAPTERS, type Platform } from './adapters.js';

export interface Setup {
  platform: Platform;
  library: 'none' | 'opossum' | 'breakwater' | 'breakwater with shed';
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

// A route with a priority, so that each request has to be told apart from it.
@Controller('pay')
class Payments {
  @Get()
  @Priority('critical')
  pay() {}
}

const shed = library === 'breakwater with shed';

@Module(
  library.startsWith('breakwater')
    ? {
        imports: [ResilienceModule.forRoot({ inbound: { shed } })],
        controllers: [Plain, BehindBreakwater, ...(shed ? [Payments] : [])],
      }
    : { controllers: library === 'opossum' ? [Plain, BehindOpossum] : [Plain] },
)
class App {}

const app = await NestFactory.create(App, ADAPTERS[platform](), { logger: false });
await app.listen(0, '127.0.0.1');
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send!((user + system) / 1e6);
});
process.send!(await app.getUrl());
