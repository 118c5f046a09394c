import { Test } from '@nestjs/testing';
import { Clock, ManualClock } from 'nestjs-breakwater/testing';
import { expect, it, onTestFinished } from 'vitest';
import { DemoModule } from './demo.module.js';

async function startDemo() {
  const clock = new ManualClock();
  const module = await Test.createTestingModule({ imports: [await DemoModule.withProducts()] })
    .overrideProvider(Clock)
    .useValue(clock)
    .compile();
  const app = module.createNestApplication({ logger: false });
  await app.listen(0, '127.0.0.1');
  onTestFinished(() => app.close());
  const url = await app.getUrl();
  const get = async (path: string): Promise<any> => (await fetch(url + path)).json();
  const make = (mode: string) => fetch(`${url}/demo/products/${mode}`, { method: 'POST' });
  return { clock, get, make };
}

it.each(['stopped', 'failing'])('keeps answering while the product service is %s', async (mode) => {
  const { clock, get, make } = await startDemo();
  await make(mode);
  for (let call = 0; call < 6; call++) expect(await get('/order/list')).toEqual([]);
  expect((await get('/health')).details.resilience.open).toEqual(['ProductClient.list']);

  await make('healthy');
  await clock.advance('5s');
  expect(await get('/order/list')).toHaveLength(3);
  expect((await get('/health')).status).toBe('ok');
});

it('loses nothing when one instance stops', async () => {
  const { get, make } = await startDemo();
  await make('stopped?instance=2');
  for (let call = 0; call < 12; call++) expect(await get('/order/list')).toHaveLength(3);
});
