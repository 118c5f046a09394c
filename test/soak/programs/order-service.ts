// The sample's order service, with more routes and with gauges that do not rely on the library.
import 'reflect-metadata';
import { HttpModule } from '@nestjs/axios';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ResilienceService } from 'nestjs-breakwater';
import { readdirSync } from 'node:fs';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';
import { getHeapCodeStatistics } from 'node:v8';
import { OrderServiceModule } from '../../../sample-app/order-service.module.js';
import {
  AxiosCaller,
  callsMade,
  EchoClient,
  ExtraController,
  input,
  NeighbourClient,
  requestId,
} from './extra-routes.js';
import { ID_HEADER, type ServiceOrder, type ServiceReport, type Vitals } from './messages.js';

@Module({
  imports: [OrderServiceModule.calling(input.productUrls), HttpModule],
  controllers: [ExtraController],
  providers: [EchoClient, NeighbourClient, AxiosCaller],
})
class SoakedModule {}

const report = (message: ServiceReport) => process.send!(message);
const unhandled = (error: unknown) => report({ type: 'unhandled', error: inspect(error) });
const responses = { retained: 0, unanswered: 0, answeredTwice: 0 };
const collected = new FinalizationRegistry(() => responses.retained--);
let reportsAccepted = false;

function watchMemory(_: IncomingMessage, response: ServerResponse) {
  responses.retained++;
  collected.register(response, undefined);
}

/** For a request that has begun. The shedder never begins one whose caller has hung up. */
function watchAnswer(request: IncomingMessage, response: ServerResponse) {
  const id = request.headers[ID_HEADER];
  if (typeof id !== 'string') return;
  if (reportsAccepted) report({ type: 'accepted', id });

  responses.unanswered++;
  const end = response.end.bind(response);
  let ends = 0;
  response.end = (...args: any[]) => {
    if (++ends === 1) responses.unanswered--;
    else responses.answeredTwice++;
    return end(...args);
  };
}

function outcomesOf(key: string) {
  const { counts } = app.get(ResilienceService).command(key).stats();
  const all = Object.values(counts).reduce((sum, count) => sum + count);
  return all - counts.fallbackSuccess - counts.fallbackFailure;
}

async function readVitals(): Promise<Vitals> {
  // What a finalizer lets go of is freed only by the next collection.
  for (let round = 0; round < 3; round++) {
    gc!();
    await setTimeout(10);
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const code = getHeapCodeStatistics();
  return {
    ...responses,
    heap: heapUsed + arrayBuffers - code.code_and_metadata_size - code.bytecode_and_metadata_size,
    descriptors: readdirSync('/dev/fd').length,
    calls: Object.fromEntries(
      Array.from(callsMade, ([key, made]) => [key, { made, outcomes: outcomesOf(key) }]),
    ),
  };
}

process.on('unhandledRejection', unhandled);
process.on('warning', unhandled);
process.on('message', async (order: ServiceOrder) => {
  if ('read' in order) return report({ type: 'vitals', vitals: await readVitals() });
  reportsAccepted = true;
  return report({ type: 'done' });
});

const app = await NestFactory.create(SoakedModule, {
  logger: {
    log() {},
    warn() {},
    error(...parts: unknown[]) {
      if (parts.at(-1) !== 'Resilience') unhandled(parts[0]);
    },
  },
});
app.enableShutdownHooks();
(app.getHttpServer() as Server).prependListener('request', watchMemory);
app.use((request: IncomingMessage, response: ServerResponse, next: () => void) => {
  watchAnswer(request, response);
  requestId.run(String(request.headers[ID_HEADER]), next);
});
await app.listen(0, '127.0.0.1');
report({ type: 'listening', url: await app.getUrl() });
