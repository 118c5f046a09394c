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
      .run({ key: 'db', timeout: 300 }, () => pool.query('select pg_sleep(0.025)'))
      .then(
        () => 'answered',
        (error) => error.code,
      );

  // Four times the capacity of 80 a second, until well after the first backlog has cleared.
  const calls: Promise<string>[] = [];
  for (let round = 0; round < 100; round++) {
    calls.push(...Array.from({ length: 8 }, query));
    await sleep(25);
  }
  const results = await Promise.all(calls);
  expect(results).toContain('TIMEOUT');
  expect(results).not.toContain('CIRCUIT_OPEN');
  expect(results.slice(-160)).toContain('answered');
  expect(results.slice(-160)).toContain('BULKHEAD_FULL');
});
