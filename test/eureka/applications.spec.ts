import { Controller, Get } from '@nestjs/common';
import { eureka, NoInstanceError, remote, ResilientClient } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp, startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { javaInstance, startEureka } from './fake-eureka.js';
import { eventually } from './session.js';

@Controller()
class StockController {
  @Get('count')
  count() {
    return { count: 7 };
  }
}

@ResilientClient({ name: 'stock' })
class StockClient {
  @Get('count')
  count(): Promise<unknown> {
    return remote();
  }
}

const register = { app: 'stock' };

async function startCaller(url: string) {
  const discovery = eureka({ urls: [url] });
  const options = { discovery, defaults: { circuitBreaker: false, timeout: '1h' } };
  const started = await startContext({ options, providers: [StockClient] });
  return { ...started, stock: started.app.get(StockClient) };
}

describe.each(PLATFORMS)('on %s', (platform) => {
  it('an app is found while it listens, and leaves the registry when it closes', async () => {
    const registry = await startEureka({ credentials: 'ops:s3cret' });
    const url = registry.url.replace('//', '//ops:s3cret@');
    const { app, logs } = await startApp(platform, {
      options: { discovery: eureka({ urls: [url], register }) },
      controllers: [StockController],
    });
    await eventually(() => expect(registry.instances.size).toBe(1));
    expect([...registry.instances.values()][0]!.hostName).toBe('127.0.0.1');
    expect(await (await startCaller(url)).stock.count()).toEqual({ count: 7 });
    await app.close();
    expect(registry.instances.size).toBe(0);
    expect(logs.join()).not.toContain('s3cret');
  });

  it('a silent registry stops neither the boot nor the shutdown', async () => {
    const registry = await startEureka();
    let open = 0;
    registry.intercept = (_, response) => (open++, response.on('close', () => open--));
    const { app, url } = await startApp(platform, {
      options: { discovery: eureka({ urls: [registry.url], register }) },
      controllers: [StockController],
      providers: [StockClient],
      realTime: true,
    });
    expect((await fetch(`${url}/count`)).status).toBe(200);
    await eventually(() => expect(open).toBe(2));
    await app.close();
    await eventually(() => expect(open).toBe(0));
  });
});

it('a caller outlives a registry that is down at boot, and again later', async () => {
  const instance = await startStub((_, response) => response.writeHead(204).end());
  const registry = await startEureka();
  registry.add(javaInstance('stock', instance.port));
  registry.intercept = (request) => request.socket.destroy();
  const { stock, clock, logs } = await startCaller(registry.url);
  await expect(stock.count()).rejects.toBeInstanceOf(NoInstanceError);

  registry.intercept = undefined;
  await eventually(async () => {
    await clock.advance('5s');
    await stock.count();
  });

  await registry.stop();
  await eventually(async () => {
    await clock.advance('30s');
    expect(logs.join()).toContain('ECONNREFUSED');
  });
  await expect(stock.count()).resolves.toBeUndefined();
});
