// Copied into each app, beside app.ts: the README's first example.
import 'reflect-metadata';
import { Test } from '@nestjs/testing';
import { ResilienceService } from 'nestjs-breakwater';
import { Clock, ManualClock } from 'nestjs-breakwater/testing';
import { equal, ok } from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { AppModule } from './app.js';

export async function check() {
  const products = createServer().listen(0, '127.0.0.1');
  await once(products, 'listening');
  process.env.PRODUCTS_URL = `http://127.0.0.1:${(products.address() as AddressInfo).port}`;
  const nextResponse = async () => (await once(products, 'request'))[1] as ServerResponse;

  const clock = new ManualClock();
  const module = await Test.createTestingModule({ imports: [AppModule] })
    .overrideProvider(Clock)
    .useValue(clock)
    .compile();
  const app = module.createNestApplication({ logger: false, forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  try {
    const healthy = fetch(`${url}/orders`);
    (await nextResponse()).end('["anchor"]');
    equal(await (await healthy).text(), '["anchor"]');

    const hanging = fetch(`${url}/orders`);
    const aborted = once(await nextResponse(), 'close');
    await clock.advance('2s');
    equal(await (await hanging).text(), '[]');
    equal((await hanging).headers.get('cache-control'), 'no-store');
    await aborted;

    products.on('request', (_, response) => response.writeHead(500).end());
    for (let call = 0; call < 20; call++) equal(await (await fetch(`${url}/orders`)).text(), '[]');
    const health = await fetch(`${url}/health`);
    equal(health.status, 200);
    ok((await health.text()).includes('"open":["OrdersController.list"]'));
    return app.get(ResilienceService).command('OrdersController.list').state;
  } finally {
    await app.close();
    products.close();
    products.closeAllConnections();
  }
}
