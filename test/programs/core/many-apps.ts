// Opens and closes many apps, leaves the last one open, and must then exit by itself.
import 'reflect-metadata';
import { HttpModule } from '@nestjs/axios';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Resilient, ResilienceModule, ResilienceService } from 'nestjs-breakwater';

@Injectable()
class Service {
  @Resilient({
    timeout: '1h',
    circuitBreaker: { minimumCalls: 1, openFor: '1h' },
    fallback: () => 'spare',
  })
  async fail(): Promise<string> {
    throw new Error('boom');
  }

  @Resilient({ timeout: 20, bulkhead: { abandonAfter: '1h' }, fallback: () => 'timed out' })
  hang(): Promise<string> {
    return new Promise(() => {});
  }
}

@Module({ imports: [HttpModule, ResilienceModule.forRoot()], providers: [Service] })
class App {}

const start = () => NestFactory.createApplicationContext(App, { logger: false });
const closedApps: WeakRef<object>[] = [];
let fresh = 0;

async function cycle() {
  const app = await start();
  const resilience = app.get(ResilienceService);
  if (resilience.command('Service.fail').state === 'closed') fresh++;
  await app.get(Service).fail();
  resilience.command('Service.fail').force('open', { for: '1h' });
  closedApps.push(new WeakRef(resilience.command('Service.fail')));
  await app.close();
}
for (let count = 0; count < 200; count++) await cycle();

const service = (await start()).get(Service);
await service.fail();
const answer = await service.hang();
gc!();
console.log(
  JSON.stringify({ fresh, answer, retained: closedApps.filter((app) => app.deref()).length }),
);
