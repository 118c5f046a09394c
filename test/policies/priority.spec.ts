import { Controller, Get, Inject, Param } from '@nestjs/common';
import { Priority, ResilienceService } from 'nestjs-breakwater';
import { expect, it, vi } from 'vitest';
import { startApp } from '../support/app.js';

/** An app whose one slot is taken until `finish`. Each request's call meets that queue. */
async function startQueue(maxQueue: number) {
  const ran: string[] = [];
  const arrived = new Set<string>();
  const options = { key: 'db', bulkhead: { maxConcurrent: 1, maxQueue } };

  @Controller()
  class Routes {
    constructor(@Inject(ResilienceService) private readonly resilience: ResilienceService) {}

    @Get('critical/:id')
    @Priority('critical')
    critical(@Param('id') id: string) {
      return this.query(`critical/${id}`);
    }

    @Get('normal/:id')
    normal(@Param('id') id: string) {
      return this.query(`normal/${id}`);
    }

    @Get('low/:id')
    @Priority('low')
    low(@Param('id') id: string) {
      return this.query(`low/${id}`);
    }

    private query(name: string) {
      arrived.add(name);
      return this.resilience.run(options, () => void ran.push(name));
    }
  }

  const { url, resilience, clock } = await startApp('fastify', { controllers: [Routes] });
  void resilience.run(options, () => clock.sleep(10));
  const statuses = new Map<string, Promise<number>>();
  return {
    send: async (...names: string[]) => {
      for (const name of names) {
        const status = fetch(`${url}/${name}`).then((response) => response.status);
        statuses.set(name, status);
        await vi.waitUntil(() => arrived.has(name), { interval: 2, timeout: 10_000 });
      }
    },
    statusOf: (name: string) => statuses.get(name),
    finish: async () => {
      await clock.advance(10);
      await Promise.all(statuses.values());
      return ran;
    },
  };
}

it('serves the most important calls first, and equals in order', async () => {
  const { send, finish } = await startQueue(10);
  await send('low/1', 'normal/1', 'critical/1', 'normal/2', 'critical/2');
  expect(await finish()).toEqual(['critical/1', 'critical/2', 'normal/1', 'normal/2', 'low/1']);
});

it('makes room in a full queue by refusing the newest of the least important calls', async () => {
  const { send, statusOf, finish } = await startQueue(3);
  await send('low/1', 'low/2', 'normal/1', 'critical/1');
  expect(await statusOf('low/2')).toBe(503);
  expect(await finish()).toEqual(['critical/1', 'normal/1', 'low/1']);
});

it('refuses a newcomer that is no more important than those in a full queue', async () => {
  const { send, statusOf, finish } = await startQueue(1);
  await send('normal/1', 'normal/2', 'low/1');
  expect(await statusOf('normal/2')).toBe(503);
  expect(await statusOf('low/1')).toBe(503);
  expect(await finish()).toEqual(['normal/1']);
});
