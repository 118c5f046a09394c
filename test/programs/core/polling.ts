// Each call schedules the next from inside its body, as a poller does. No call may keep the last alive.
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { detached, ResilienceModule, ResilienceService } from 'nestjs-breakwater';

const resilience = (
  await NestFactory.createApplicationContext(ResilienceModule.forRoot(), { logger: false })
).get(ResilienceService);
const payloads: WeakRef<object>[] = [];

function poll(left: number) {
  const payload = { left };
  payloads.push(new WeakRef(payload));
  void resilience.run({ key: 'poll' }, async () => {
    const next = () => setImmediate(payload.left > 0 ? poll : report, payload.left - 1);
    return payload.left % 2 ? next() : detached(next);
  });
}

function report() {
  gc!();
  console.log(JSON.stringify({ retained: payloads.filter((payload) => payload.deref()).length }));
}

poll(500);
