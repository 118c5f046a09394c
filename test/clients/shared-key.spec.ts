import { Get, Post } from '@nestjs/common';
import { remote, Resilient, ResilientClient, type ResilientClientOptions } from 'nestjs-breakwater';
import { Observable, firstValueFrom } from 'rxjs';
import { expect, it } from 'vitest';
import { deadUrl, errorOf, hang, status } from '../http/support.js';
import { startContext, type AppSpec } from '../support/app.js';
import { startClient } from './support.js';

function start(options: Partial<ResilientClientOptions> = {}, spec?: AppSpec) {
  class Shop {
    @Get('a') read(): Promise<unknown> {
      return remote();
    }
    @Get('b') @Resilient({ timeout: '5s' }) slow(): Observable<unknown> {
      return remote();
    }
    @Get('c') @Resilient({ cache: { keyBy: () => 'c', ttl: '1m' } }) kept(): Promise<unknown> {
      return remote();
    }
    @Post('d') write(): Promise<unknown> {
      return remote();
    }
    @Get('e') @Resilient({ key: 'apart' }) apart(): Promise<unknown> {
      return remote();
    }
  }
  return startClient(Shop, { key: 'shop', ...options }, spec);
}

it('shares one circuit and its counts, except with a method that has its own key', async () => {
  const { client, upstream, resilience, counts } = await start({
    circuitBreaker: { minimumCalls: 2 },
  });
  expect(
    resilience
      .commands()
      .map(({ key }) => key)
      .toSorted(),
  ).toEqual(['apart', 'shop']);
  upstream.behave = status(500);
  await Promise.allSettled([client.read(), client.write()]);
  expect(counts('shop').failure).toBe(2);
  await expect(client.kept()).rejects.toMatchObject({ code: 'CIRCUIT_OPEN', key: 'shop' });
  await expect(client.apart()).rejects.toMatchObject({ code: 'REMOTE_ERROR' });
});

it('shares one rate limit', async () => {
  const { client } = await start({ rateLimit: { limit: 1, per: '1m' } });
  await client.read();
  await expect(client.write()).rejects.toMatchObject({ code: 'RATE_LIMITED' });
});

it("keeps each method's timeout, until an operator sets one for all", async () => {
  const { client, upstream, clock, resilience } = await start({ timeout: '2s' });
  upstream.behave = hang;
  const timeouts = async () => {
    const count = upstream.seen.length;
    const errors = [errorOf(client.read()), errorOf(firstValueFrom(client.slow()))];
    await upstream.received(count + 2);
    await clock.advance('5s');
    return (await Promise.all(errors)).map(({ message }) => message);
  };
  expect(await timeouts()).toEqual([
    'shop timed out after 2000 ms',
    'shop timed out after 5000 ms',
  ]);
  resilience.command('shop').configure({ timeout: '3s' });
  expect(await timeouts()).toEqual([
    'shop timed out after 3000 ms',
    'shop timed out after 3000 ms',
  ]);
});

it("keeps a method's cache to itself, and through a change of other options", async () => {
  const { client, upstream, resilience } = await start();
  for (let round = 0; round < 2; round++) {
    for (const method of ['kept', 'read', 'write'] as const) await client[method]();
    resilience.command('shop').configure({ timeout: '3s' });
  }
  expect(upstream.seen.map(({ url }) => url)).toEqual(['/c', '/a', '/d', '/a', '/d']);
});

const repeats = { retry: { attempts: 2, delay: 1 }, cache: { keyBy: () => 1, ttl: '1m' } };
it.each([
  ['the client', repeats, {}],
  ["the module's commands", {}, { commands: { shop: repeats } }],
])('gives the retry and cache of %s to reads, and not to writes', async (_, own, options) => {
  const { client, upstream } = await start({ timeout: '20s', ...own }, { options, realTime: true });
  const healthy = upstream.behave;
  upstream.behave = status(500);
  await errorOf(client.read());
  await errorOf(client.write());
  upstream.behave = healthy;
  for (const method of ['read', 'read', 'write', 'write'] as const) await client[method]();
  expect(upstream.seen.map(({ url }) => url)).toEqual(['/a', '/a', '/d', '/a', '/d', '/d']);
});

it('stops the boot if the methods disagree on what they share', async () => {
  @ResilientClient({ name: 'shop', key: 'shop', url: await deadUrl() })
  class Shop {
    @Get() @Resilient({ circuitBreaker: { minimumCalls: 1 } }) a(): Promise<void> {
      return remote();
    }
    @Get() @Resilient({ circuitBreaker: { minimumCalls: 2 } }) b(): Promise<void> {
      return remote();
    }
    @Post() @Resilient({ retry: true }) c(): Promise<void> {
      return remote();
    }
  }
  expect((await errorOf(startContext({ providers: [Shop] }))).mistakes).toEqual([
    expect.stringContaining('circuitBreaker.minimumCalls conflicts'),
    expect.stringMatching(/retry could send this write twice.*\(for Shop.c\)/),
  ]);
});

it('says started: false only while no request may have arrived', async () => {
  const down = await start({ url: await deadUrl() });
  expect(await errorOf(down.client.write())).toMatchObject({
    code: 'REMOTE_ERROR',
    started: false,
  });

  class Spare {
    charge() {
      return down.client.write();
    }
  }
  class Bank {
    @Post() charge(): Promise<unknown> {
      return remote();
    }
  }
  const { client, upstream, clock } = await startClient(
    Bank,
    { fallback: Spare },
    { providers: [Spare] },
  );
  upstream.behave = hang;
  const error = errorOf(client.charge());
  await upstream.received(1);
  await clock.advance('1s');
  expect(await error).toMatchObject({ code: 'REMOTE_ERROR', started: true });
});
