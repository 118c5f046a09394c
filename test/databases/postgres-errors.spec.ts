import type pg from 'pg';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { startContext } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import { outcomeOf } from './outcome.js';
import { startPostgres, type Postgres } from './postgres.js';

let postgres: Postgres;
let pool: pg.Pool;

beforeAll(async () => {
  postgres = await startPostgres();
  pool = postgres.pool();
  await pool.query(`
    create table users (
      id int primary key,
      name varchar(5) not null default 'a',
      age int check (age >= 0),
      boss int references users
    );
    insert into users (id) values (1), (2)`);
});
afterAll(() => postgres.close());

it('lets a hundred duplicates through, with no fallback and a closed circuit', async () => {
  const { resilience } = await startContext();
  for (let call = 0; call < 100; call++) {
    await expect(
      resilience.run({ key: 'db', fallback: () => undefined }, () =>
        pool.query('insert into users (id) values (1)'),
      ),
    ).rejects.toMatchObject({ code: '23505' });
  }
  expect(resilience.command('db').state).toBe('closed');
  expect(resilience.command('db').stats().counts).toMatchObject({ ignored: 100, failure: 0 });
});

it.each([
  ['a missing value', 'insert into users (id, name) values (3, null)', 'ignored'],
  ['a failed check', 'insert into users (id, age) values (3, -1)', 'ignored'],
  ['a missing reference', 'insert into users (id, boss) values (3, 9)', 'ignored'],
  ['a value that is too long', "insert into users (id, name) values (3, 'abcdef')", 'ignored'],
  ['a malformed id', "select 'seven'::uuid", 'ignored'],
  ['a missing table', 'select * from nowhere', 'failure'],
  ['a statement timeout', 'set local statement_timeout = 10; select pg_sleep(1)', 'failure'],
  ['a read-only database', 'set transaction read only; delete from users', 'failure'],
])('counts %s: %s, as %s', async (_, sql, outcome) => {
  expect(await outcomeOf(() => pool.query(sql))).toBe(outcome);
});

it('counts a deadlock as a failure', async () => {
  const locking = postgres.pool({ options: '-c deadlock_timeout=10' });
  const clients = [await locking.connect(), await locking.connect()];
  const lock = (client: number, id: number) =>
    clients[client]!.query(`begin; select from users where id = ${id} for update`);
  await lock(0, 1);
  await lock(1, 2);
  const outcomes = await Promise.all([outcomeOf(() => lock(0, 2)), outcomeOf(() => lock(1, 1))]);
  for (const client of clients) client.release(true);
  expect(new Set(outcomes)).toEqual(new Set(['failure', 'success']));
});

it('counts wrong credentials and a refused connection as failures', async () => {
  for (const config of [{ user: 'nobody' }, { port: await freePort() }])
    expect(await outcomeOf(() => postgres.pool(config).query('select 1'))).toBe('failure');
});
