import 'reflect-metadata';
import underPressure from '@fastify/under-pressure';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Priority, ResilienceModule } from 'nestjs-breakwater';
import { createRequire } from 'node:module';
import { setTimeout as io } from 'node:timers/promises';
import { programInput } from '../harness.js';
import { ADAPTERS, type Platform } from '../routes/adapters.js';

function compute(ms: number) {
  const end = performance.now() + ms;
  while (performance.now() < end);
}

let turn = 0;
const mixed = () => (++turn % 20 === 0 ? 50 : turn % 4 === 0 ? 4 : 0.2);

const HANDLERS = {
  '4 ms': () => compute(4),
  '4 ms around 5 ms of I/O': async () => {
    compute(2);
    await io(5);
    compute(2);
  },
  '4 ms after 20 ms of I/O': () => io(20).then(() => compute(4)),
  '4 ms after 100 ms of I/O': () => io(100).then(() => compute(4)),
  '0.2 ms': () => compute(0.2),
  '50 ms': () => compute(50),
  'a mix of 0.2, 4 and 50 ms': () => compute(mixed()),
  'that mix after 20 ms of I/O': () => io(20).then(() => compute(mixed())),
};

export interface Setup {
  platform: Platform;
  library: 'none' | 'breakwater' | 'under-pressure' | 'overload-protection';
  work: keyof typeof HANDLERS;
}

const { platform, library, work } = programInput<Setup>();

@Controller()
class Shop {
  constructor(private readonly health: HealthCheckService) {}

  @Get('browse')
  async browse() {
    await HANDLERS[work]();
    return 'ok';
  }

  @Get('pay')
  @Priority('critical')
  pay() {
    return this.browse();
  }

  @Get('health')
  @HealthCheck()
  check() {
    return this.health.check([]);
  }
}

@Module({
  imports: [
    TerminusModule,
    ...(library === 'breakwater' ? [ResilienceModule.forRoot({ inbound: { shed: true } })] : []),
  ],
  controllers: [Shop],
})
class App {}

const adapter = ADAPTERS[platform]();
const app = await NestFactory.create(App, adapter, { logger: false });

// Both peers sample often, and are told to spare payments and probes.
if (library === 'under-pressure') {
  await adapter.getInstance().register(underPressure, {
    maxEventLoopDelay: 50,
    sampleInterval: 20,
    pressureHandler: (request: any, reply: any) => {
      if (request.url === '/browse') reply.code(503).send();
    },
  });
}
if (library === 'overload-protection') {
  const protect = createRequire(import.meta.url)('overload-protection')('http', {
    production: true,
    sampleInterval: 5,
    maxEventLoopDelay: 50,
  });
  app.use((request: any, response: any, next: () => void) => {
    if (request.url !== '/browse' || protect(request, response) !== true) next();
  });
}

app.getHttpServer().keepAliveTimeout = 60_000;
await app.listen(0, '127.0.0.1');
process.on('message', compute);
process.send!(Number(new URL(await app.getUrl()).port));
