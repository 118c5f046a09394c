import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { startContext } from '../support/app.js';
import { startPostgres } from './postgres.js';

it('keeps the circuit closed, and answers again, when a real pool is offered too much', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  const pool = postgres.pool({ max: 2 });
  await Promise.all([pool.query('select 1'), pool.query('select 1')]);
  const { resilience } = await startContext({ realTime: true });
  const query = () =>
    resilience
      .run({ key: 'db', timeout: 400 }, () => pool.query('select pg_sleep(0.025)'))
      .then(
        () => 'answered',
        (error) => error.code,
      );

  const burst = await Promise.all(Array.from({ length: 80 }, query));
  expect(burst.filter((result) => result === 'TIMEOUT').length).toBeGreaterThan(40);
  expect(resilience.command('db').state).toBe('closed');

  while (pool.waitingCount > 0) await sleep(20);
  expect(await query()).toBe('answered');
  const { timeout } = resilience.command('db').stats().counts;
  const second = await Promise.all(Array.from({ length: 80 }, query));
  expect(second).toContain('BULKHEAD_FULL');
  expect(resilience.command('db').stats().counts.timeout - timeout).toBeLessThan(20);
  expect(resilience.command('db').state).toBe('closed');
});
