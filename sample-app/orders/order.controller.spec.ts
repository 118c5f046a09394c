import { Test } from '@nestjs/testing';
import { ResilienceService } from 'nestjs-breakwater';
import { ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { expect, it, onTestFinished } from 'vitest';
import { OrderController } from './order.controller.js';
import { ProductClient, ProductFallback } from './product.client.js';

/** The real client, with a function in place of the product service. */
async function startWith(productService: (request: Request) => Response) {
  const module = await Test.createTestingModule({
    imports: [ResilienceTestingModule.forRoot({ stubs: { 'product-service': productService } })],
    controllers: [OrderController],
    providers: [ProductClient, ProductFallback],
  }).compile();
  await module.init();
  onTestFinished(() => module.close());
  const command = module.get(ResilienceService).command('ProductClient.list');
  return { orders: module.get(OrderController), command };
}

it('lists what the product service has', async () => {
  const products = [{ id: 1, name: 'Anchor', price: 120 }];
  const { orders } = await startWith(({ url }) =>
    url.endsWith('/products') ? Response.json(products) : new Response(null, { status: 404 }),
  );
  expect(await orders.list()).toEqual(products);
});

it('takes a maintenance page for a failure, and lists nothing', async () => {
  const { orders, command } = await startWith(
    () => new Response('<h1>Back soon</h1>', { headers: { 'content-type': 'text/html' } }),
  );
  expect(await orders.list()).toEqual([]);
  expect(command.stats().counts.failure).toBe(1);
});

it('stops asking after five failures', async () => {
  let requests = 0;
  const { orders, command } = await startWith(() => {
    requests++;
    return new Response(null, { status: 500 });
  });
  for (let call = 0; call < 10; call++) await orders.list();
  expect({ requests, state: command.state }).toEqual({ requests: 5, state: 'open' });
});
