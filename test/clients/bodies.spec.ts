import { Body, Get, Param, Post, Query } from '@nestjs/common';
import { remote, Resilient, type ResilientClientOptions } from 'nestjs-breakwater';
import { firstValueFrom, map, Observable } from 'rxjs';
import { expect, it } from 'vitest';
import { errorOf, json, status } from '../http/support.js';
import { startClient } from './support.js';

function start(options?: Partial<ResilientClientOptions>) {
  class Shop {
    runs = 0;
    @Get('items/:id')
    @Resilient({ fallback: (id: string) => `spare ${id}` })
    item(@Param('id') id: string, @Query('size') size: number = 20): Promise<string> {
      this.runs++;
      if (id === 'local') return Promise.resolve('from memory');
      if (id === '') throw new RangeError('no id');
      return remote<string>(id.toLowerCase(), size).then((text) => `${text}!`);
    }
    @Get('items/:id') own(@Param('id') _id: string, @Query('n') _n = 1): Promise<string> {
      return remote();
    }
    @Get('items/:id') both(@Param('id') id: string): Promise<string[]> {
      return Promise.all([remote(id), this.item('inner'), remote(`${id}2`)]);
    }
    @Get('items/:id') watch(@Param('id') id: string): Observable<string> {
      this.runs++;
      if (id === '') throw new RangeError('no id');
      return remote<string>(id).pipe(map((text) => text.toUpperCase()));
    }
    @Get('items/:id') tooMany(@Param('id') id: string): Promise<string> {
      return remote(id, 1);
    }
    @Get('items') async late(): Promise<string> {
      await Promise.resolve();
      return remote();
    }
    @Post('items') empty(@Body() _item: object): any {}
    @Post('items') async emptyAsync(@Body() _item: object): Promise<void> {}
    @Post('items') unreturned(@Body() item: object): any {
      void remote(item);
    }
    @Post('items') async unawaited(@Body() item: object): Promise<void> {
      void remote(item);
    }
    @Post('items') async forgiving(@Body() item: object): Promise<void> {
      try {
        await remote(item);
      } catch {
        this.runs++;
      }
    }
  }
  return startClient(Shop, options, { realTime: true });
}

it('runs a body once, around the retries and the fallback', async () => {
  const { client, upstream } = await start({ timeout: '20s', retry: { attempts: 2, delay: 1 } });
  upstream.behave = status(500);
  expect(await client.item('ABC')).toBe('spare abc!');
  expect(upstream.seen.map(({ url }) => url)).toEqual(['/items/abc?size=20', '/items/abc?size=20']);
  expect(client.runs).toBe(1);
});

it('lets a body answer or refuse by itself, outside the circuit and the fallback', async () => {
  const { client, upstream, counts } = await start();
  expect(await client.item('local')).toBe('from memory');
  await expect(client.item('')).rejects.toThrow(RangeError);
  await expect(firstValueFrom(client.watch(''))).rejects.toThrow(RangeError);
  expect(upstream.seen).toEqual([]);
  expect(counts('Shop.item')).toMatchObject({ success: 0, failure: 0 });
});

it("sends the method's own arguments, and warns once of a default that it cannot see", async () => {
  const { client, last, logs } = await start();
  await client.own('a', 2);
  expect(last().url).toBe('/items/a?n=2');
  expect(logs.filter((line) => line.includes('default value'))).toEqual([]);
  await Promise.all([client.own('a'), client.own('a')]);
  expect(logs.filter((line) => line.includes('default value'))).toHaveLength(1);
});

it('tells apart the requests of bodies that call each other', async () => {
  const { client, upstream } = await start();
  upstream.behave = (response, seen) => json(seen.url)(response, seen);
  expect(await client.both('a')).toEqual(['/items/a', '/items/inner?size=20!', '/items/a2']);
});

it('runs the body of an Observable once, and sends for each subscription', async () => {
  const { client, upstream } = await start();
  const texts = client.watch('a');
  expect([await firstValueFrom(texts), await firstValueFrom(texts)]).toEqual(['OK', 'OK']);
  expect({ runs: client.runs, requests: upstream.seen.length }).toEqual({ runs: 1, requests: 2 });
});

it('names a wrong use of remote(), and sends nothing', async () => {
  const { client, upstream } = await start();
  await expect(client.tooMany('a')).rejects.toThrow(
    'Shop.tooMany declares 1 parameter(s) but gives remote() 2',
  );
  await expect(client.late()).rejects.toThrow('before any await');
  expect((await errorOf(client.empty({}))).message).toContain('Shop.empty sent no request');
  await expect(client.emptyAsync({})).rejects.toThrow('Shop.emptyAsync sent no request');
  expect(upstream.seen).toEqual([]);
});

it('gives the result of a request that its body forgot, but not of one that it handled', async () => {
  const { client, upstream } = await start();
  expect([await client.unreturned({}), await client.unawaited({})]).toEqual(['ok', 'ok']);
  upstream.behave = status(500);
  await expect(client.unawaited({})).rejects.toThrow('status 500');
  expect(await client.forgiving({})).toBeUndefined();
});
