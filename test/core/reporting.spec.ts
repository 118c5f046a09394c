import type { ResilienceEvent } from 'nestjs-breakwater';
import { filter } from 'rxjs';
import { expect, it, vi } from 'vitest';
import { startContext } from '../support/app.js';
import { boom, counted, repeat } from './helpers.js';

const fail = () => {
  throw new Error('from a listener');
};

it('reports outcomes and state changes as events, and completes with the app', async () => {
  const { resilience, clock, app } = await startContext();
  const events: ResilienceEvent[] = [];
  const complete = vi.fn();
  resilience.events$.subscribe({ next: (event) => events.push(event), complete });
  const options = { key: 'dep', circuitBreaker: { minimumCalls: 1 }, fallback: () => 0 };
  await resilience.run(options, () => Promise.reject(new TypeError('secret')));
  await clock.advance('5s');
  await resilience.run(options, () => 1);
  resilience.command('dep').force('open');
  await app.close();
  expect(events).toMatchObject([
    { type: 'state', key: 'dep', from: 'closed', to: 'open', reason: '1 of 1 calls failed' },
    { type: 'call', key: 'dep', outcome: 'failure', errorClass: 'TypeError', attempts: 1 },
    { type: 'fallback', outcome: 'fallbackSuccess' },
    { type: 'state', to: 'half-open' },
    { type: 'state', to: 'closed' },
    { type: 'call', outcome: 'success' },
    { type: 'state', to: 'open', reason: 'forced' },
  ]);
  expect(JSON.stringify(events)).not.toContain('secret');
  expect(complete).toHaveBeenCalled();
});

it("logs an absorbed error's class, message and stack, and nothing else of it", async () => {
  const { resilience, logs } = await startContext();
  const queryLedger = () =>
    Promise.reject(
      Object.assign(new RangeError('too far'), { headers: { authorization: 'secret' } }),
    );
  await resilience.run({ key: 'dep', fallback: () => 0 }, queryLedger);
  expect(logs.at(-1)).toMatch(/^warn dep .*RangeError: too far\n +at queryLedger/);
  expect(logs.join()).not.toContain('secret');
});

it('limits its logging for each command, and says how much it left out', async () => {
  const { resilience, logs, clock } = await startContext();
  const call = (key: string) =>
    resilience.run({ key, circuitBreaker: false, fallback: () => 0 }, boom);
  logs.length = 0;
  await repeat(100, () => call('noisy'));
  await call('quiet');
  await clock.advance('10s');
  await call('noisy');
  expect(logs.map((line) => line.split(' is answered')[0])).toEqual([
    'warn noisy',
    'warn quiet',
    'warn (99 similar lines left out) noisy',
  ]);
});

it('logs state changes', async () => {
  const { resilience, logs } = await startContext();
  await repeat(20, () => resilience.run({ key: 'dep' }, boom));
  expect(logs.at(-1)).toContain('dep: the circuit is now open (20 of 20 calls failed)');
});

it('is not broken by listeners that throw', async () => {
  const { resilience, logs } = await startContext();
  const heard = vi.fn();
  resilience.events$.subscribe(fail);
  resilience.events$.pipe(filter(() => true)).subscribe({ next: fail });
  resilience.events$.pipe(filter(fail)).subscribe();
  resilience.events$.subscribe(async () => fail());
  resilience.events$.subscribe(heard);
  expect(await resilience.run({ key: 'dep' }, () => 'ok')).toBe('ok');
  expect(heard).toHaveBeenCalledTimes(1);
  expect(logs.join()).toContain('from a listener');
});

it('is not broken by predicates that throw', async () => {
  const { resilience } = await startContext();
  const options = {
    key: 'dep',
    isFailure: fail,
    fallbackIf: fail,
    retry: { retryIf: fail },
    fallback: () => 'spare',
  };
  expect(await resilience.run(options, boom)).toBe('spare');
  expect([counted(resilience.command('dep')), resilience.command('dep').stats().active]).toEqual([
    { failure: 1, fallbackSuccess: 1 },
    0,
  ]);
});
