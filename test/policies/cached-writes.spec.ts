import {
  Controller,
  Delete,
  Get,
  HttpCode,
  Injectable,
  Param,
  Patch,
  Post,
  Put,
  Res,
  Sse,
  StreamableFile,
} from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { remote, Resilient, ResilientClient, ResilientDefaults } from 'nestjs-breakwater';
import { setTimeout } from 'node:timers/promises';
import { BehaviorSubject, firstValueFrom, Observable } from 'rxjs';
import { expect, it, vi } from 'vitest';
import { repeat } from '../core/helpers.js';
import { startShop } from '../harm/support.js';
import { startUpstream } from '../http/support.js';
import { startApp, startContext } from '../support/app.js';
import { watch } from './support.js';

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

it("keeps one method's cache and idempotent off another that shares its key", async () => {
  const saved = vi.fn();
  @Injectable()
  class Orders {
    @Resilient({ key: 'orders', cache, retry: { delay: 0 }, idempotent: true }) async get(
      id: string,
    ) {
      return saved(id);
    }
    @Resilient({ key: 'orders' }) async save(work: () => unknown) {
      return work();
    }
  }
  const { app, shop, paths, clock } = await startShop({}, [Orders]);
  const orders = app.get(Orders);
  await repeat(2, () => orders.get('a'));
  await repeat(2, () => orders.save(saved));
  expect(saved).toHaveBeenCalledTimes(3);
  const charge = watch(orders.save(() => shop.post('fail')));
  await vi.waitUntil(() => clock.advance(1).then(() => charge.done), {
    interval: 1,
    timeout: 10_000,
  });
  expect(paths()).toEqual(['fail']);
});

it('caches no route whose reply is not its value, or can be read only once', async () => {
  @Controller()
  @ResilientDefaults({ cache: { keyBy: () => 1, ttl: '1h' } })
  class Files {
    @Get('own') @Resilient() async own(@Res() response: any) {
      response.status(202).send('content');
    }
    @Get('status') @Resilient() async status(@Res({ passthrough: true }) response: any) {
      return (response.status(202), 'content');
    }
    @Get('file') @HttpCode(202) @Resilient() async file() {
      return setTimeout(20, new StreamableFile(Buffer.from('content')));
    }
  }
  const { url } = await startApp('express', { controllers: [Files] });
  for (const path of ['own', 'status', 'file']) {
    const get = () =>
      fetch(`${url}/${path}`).then(async (reply) => `${reply.status} ${await reply.text()}`);
    expect([...(await Promise.all([get(), get()])), await get()]).toEqual(
      Array(3).fill('202 content'),
    );
  }
});
