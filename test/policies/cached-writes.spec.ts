import { Controller, Delete, Get, Param, Patch, Post, Put, Sse } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { remote, Resilient, ResilientClient, ResilientDefaults } from 'nestjs-breakwater';
import { BehaviorSubject, firstValueFrom, Observable } from 'rxjs';
import { expect, it } from 'vitest';
import { startUpstream } from '../http/support.js';
import { startApp, startContext } from '../support/app.js';

const cache = { keyBy: (id: string) => id, ttl: '1m', staleOnError: '1h' } as const;

it.each(['client', 'service'])("sends every write under a %s's cache", async (place) => {
  const { url, seen } = await startUpstream();
  @ResilientClient({ name: 'stock', cache: place === 'client' ? cache : undefined })
  class Stock {
    @Get(':id') get(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Post(':id') post(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Put(':id') put(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Patch(':id') patch(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Delete(':id') delete(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
    @Post('search/:id') @Resilient({ cache: {} }) search(@Param('id') id: string): Promise<void> {
      return remote(id);
    }
  }
  const stock = { urls: [url], cache: place === 'service' ? cache : undefined };
  const { app } = await startContext({ providers: [Stock], options: { services: { stock } } });
  for (const method of ['get', 'post', 'put', 'patch', 'delete', 'search'] as const) {
    await app.get(Stock)[method]('a');
    await app.get(Stock)[method]('a');
  }
  const writes = ['POST', 'PUT', 'PATCH', 'DELETE'].flatMap((verb) => [`${verb} /a`, `${verb} /a`]);
  const sent = seen.map((request) => `${request.method} ${request.url}`);
  expect(sent).toEqual(['GET /a', ...writes, 'POST /search/a']);
});

it("does not answer a failed write from its class's cache", async () => {
  let isDown = false;
  @Controller()
  @ResilientDefaults({ cache })
  class Payments {
    @Post(':id')
    @Resilient()
    async pay(@Param('id') id: string) {
      if (isDown) throw new Error('down');
      return id;
    }
  }
  const { url } = await startApp('express', { controllers: [Payments] });
  const pay = async () => (await fetch(`${url}/a`, { method: 'POST' })).status;
  expect(await pay()).toBe(201);
  isDown = true;
  expect(await pay()).toBe(500);
});

it("keeps a class's cache off its event handlers and event streams", async () => {
  @Controller()
  @ResilientDefaults({ cache })
  class Stock {
    level = 0;
    @EventPattern('restocked') @Resilient() async add(_id: string) {
      this.level++;
    }
    @Sse() @Resilient() watch(_id: string): Observable<number> {
      return new BehaviorSubject(this.level);
    }
  }
  const stock = (await startContext({ controllers: [Stock] })).app.get(Stock);
  await stock.add('a');
  await stock.add('a');
  expect(await firstValueFrom(stock.watch('a'))).toBe(2);
});

it('stops the boot when a write shares the key of a cached read', async () => {
  @Controller()
  class Orders {
    @Get(':id') @Resilient({ key: 'orders', cache }) async get(@Param('id') _id: string) {}
    @Delete(':id') @Resilient({ key: 'orders' }) async remove(@Param('id') _id: string) {}
  }
  await expect(startContext({ controllers: [Orders] })).rejects.toThrow(
    'cache would also apply to Orders.remove',
  );
});
