// The sample's product service, with routes that echo and a front that misbehaves on order.
import 'reflect-metadata';
import { Body, Controller, Get, Headers, Module, Param, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { ProductModule } from '../../../sample-app/products/product.module.js';
import { programInput } from '../../bench/harness.js';
import { Random } from '../random.js';
import { ID_HEADER, type Condition, type InstanceOrder, type InstanceReport } from './messages.js';
import { SPOILERS } from './spoilers.js';

const { port, seed } = programInput<{ port: number; seed: string }>();
const random = new Random(seed);
const spoilers = random.deck(Object.keys(SPOILERS));
const report = (message: InstanceReport) => process.send!(message);
let condition: Condition = 'healthy';

@Controller('echo')
class EchoController {
  @Get(':id')
  read(@Param('id') id: string, @Headers(ID_HEADER) context: string) {
    return { id, context, source: 'instance' };
  }

  @Post()
  write(@Body('id') id: string, @Headers(ID_HEADER) context: string) {
    return this.read(id, context);
  }
}

@Module({ imports: [ProductModule], controllers: [EchoController] })
class InstanceModule {}

function misbehave(request: IncomingMessage, response: ServerResponse, next: () => void) {
  if (request.method === 'POST') report({ type: 'write', id: String(request.headers[ID_HEADER]) });
  if (condition === 'hung') {
    request.resume();
  } else if (condition === 'slow') {
    setTimeout(next, random.between(50, 700));
  } else if (condition === 'garbling' && random.chance(50)) {
    const how = spoilers.next().value;
    report({ type: 'spoiled', how });
    request.resume();
    SPOILERS[how]!(response);
  } else {
    next();
  }
}

process.on('message', (order: InstanceOrder) => {
  if ('condition' in order) condition = order.condition;
  // As in a long collection: the kernel still takes connections and requests.
  else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, order.freezeFor);
  report({ type: 'done' });
});

const app = await NestFactory.create(InstanceModule, { logger: false });
app.use(misbehave);
await app.listen(port, '127.0.0.1');
report({ type: 'listening' });
