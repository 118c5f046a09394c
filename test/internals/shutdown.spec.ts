// Shutdown rests on the order of Nest's hooks, on Terminus's providers and on Node's sockets.
import 'reflect-metadata';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { TerminusModule } from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import { ResilienceModule } from 'nestjs-breakwater';
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, it } from 'vitest';

async function start(imports: any[]) {
  const events: string[] = [];
  let answer: (() => void) | undefined;
  @Controller()
  class Slow {
    @Get('slow') async slow() {
      await new Promise<void>((resolve) => (answer = resolve));
      events.push('answered');
    }
    onModuleDestroy = () => events.push('destroy');
    beforeApplicationShutdown = (signal: string) => events.push(`before ${signal}`);
    onApplicationShutdown = (signal: string) => events.push(`shutdown ${signal}`);
  }
  @Module({ imports, controllers: [Slow] })
  class App {}
  const app = await NestFactory.create(App, { logger: false });
  await app.listen(0, '127.0.0.1');
  const close = (): Promise<void> => (app as any).close('SIGTERM');
  return { url: await app.getUrl(), events, close, answer: () => answer };
}

const HOOKS = ['destroy', 'before SIGTERM', 'shutdown SIGTERM'];

it("waits out Terminus's period and a running request, then runs each hook once", async () => {
  const { url, events, close, answer } = await start([
    ResilienceModule.forRoot({ endpoints: { health: true } }),
    TerminusModule.forRoot({ gracefulShutdownTimeoutMs: 400 }),
  ]);
  const reply = fetch(`${url}/slow`);
  await expect.poll(answer).toBeDefined();
  const closed = close();
  const health = await fetch(`${url}/health`);
  expect(health.status).toBe(503);
  expect(Number(health.headers.get('x-draining'))).toBeGreaterThan(0);
  setTimeout(answer()!, 500);
  await Promise.all([reply, closed]);
  expect(events).toEqual(['answered', ...HOOKS]);
});

it('does not wait for a connection that has sent no request', async () => {
  const { url, events, close } = await start([
    ResilienceModule.forRoot({ shutdown: { timeout: '1h' } }),
  ]);
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  await once(socket, 'connect');
  await Promise.all([close(), once(socket, 'close')]);
  expect(events).toEqual(HOOKS);
});

it('leaves the hooks of an application without the module as they are', async () => {
  await (await start([ResilienceModule.forRoot()])).close();
  const { events, close } = await start([]);
  await close();
  expect(events).toEqual(HOOKS);
});

it.each([
  ['twice in a row', async (app: any) => [await app.close(), await app.close()]],
  ['twice at once', (app: any) => Promise.all([app.close(), app.close()])],
  [
    'with its testing module',
    async (app: any, root: any) => [await app.close(), await root.close()],
  ],
])('runs the hooks as often as Nest does when an app is closed %s', async (_, close) => {
  const hooksWith = async (imports: any[]) => {
    const hooks: string[] = [];
    const useValue = {
      onModuleDestroy: () => hooks.push('destroy'),
      beforeApplicationShutdown: () => hooks.push('before'),
      onApplicationShutdown: () => hooks.push('shutdown'),
    };
    const providers = [{ provide: 'Hooks', useValue }];
    const root = await Test.createTestingModule({ imports, providers }).compile();
    const app = root.createNestApplication();
    await app.listen(0, '127.0.0.1');
    await close(app, root);
    return hooks.toSorted();
  };
  expect(await hooksWith([ResilienceModule.forRoot()])).toEqual(await hooksWith([]));
});
