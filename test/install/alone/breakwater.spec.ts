// Runs under the app's own runner, Jest or Vitest.
import { Get } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { AppService } from './app.service.js';

@ResilientClient({ name: 'shop' })
class ShopClient {
  @Get('items')
  items(): Promise<string[]> {
    return remote();
  }
}

it('answers a client from a stub, and times a method out on the manual clock', async () => {
  const module = await Test.createTestingModule({
    imports: [ResilienceTestingModule.forRoot({ stubs: { shop: () => Response.json(['rope']) } })],
    providers: [AppService, ShopClient],
  }).compile();
  await module.init();
  expect(await module.get(ShopClient).items()).toEqual(['rope']);

  const answer = module.get(AppService).hang();
  await module.get(ManualClock).advance('1s');
  expect(await answer).toBe('too slow');
  await module.close();
});
