import { Test, type TestingModule } from '@nestjs/testing';
import { ResilienceService } from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Bank } from './bank.js';
import { PaymentsController } from './payments.controller.js';

let module: TestingModule;
let payments: PaymentsController;
let clock: ManualClock;

beforeEach(async () => {
  module = await Test.createTestingModule({
    imports: [ResilienceTestingModule.forRoot()],
    controllers: [PaymentsController],
    providers: [Bank],
  }).compile();
  await module.init();
  payments = module.get(PaymentsController);
  clock = module.get(ManualClock);
});

afterEach(() => module.close());

it('gives up on a bank that hangs, without the test waiting', async () => {
  vi.spyOn(module.get(Bank), 'balance').mockReturnValue(new Promise(() => {}));
  const reply = payments.balance('alice');
  await clock.advance('1s');
  expect(await reply).toEqual({ source: 'default fallback' });
});

it('opens the circuit after three failures, and tries again after ten seconds', async () => {
  const circuit = module.get(ResilienceService).command('PaymentsController.limit');
  for (let call = 0; call < 3; call++) await payments.limit('down');
  expect([circuit.state, await payments.limit('alice')]).toEqual([
    'open',
    { source: 'own fallback', balance: 0 },
  ]);
  await clock.advance('10s');
  expect([await payments.limit('alice'), circuit.state]).toEqual([
    { source: 'bank', balance: 100 },
    'closed',
  ]);
});

it('tries the replica before the default', async () => {
  expect(await payments.statement('down')).toEqual({ source: 'replica', balance: 90 });
  expect(await payments.statement('down-everywhere')).toEqual({ source: 'default fallback' });
});

it('leaves the undecorated method alone', async () => {
  await expect(payments.audit('down')).rejects.toThrow('The bank did not answer');
});
