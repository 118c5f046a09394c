import { ClsPluginTransactional } from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { ClsModule } from 'nestjs-cls';
import { DataSource } from 'typeorm';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startPostgres, type Postgres } from '../databases/postgres.js';
import { errorOf, expectSoon } from '../http/support.js';
import { startContext } from '../support/app.js';
import { findProgram } from '../support/programs.js';
import { codeOf, load } from './page.js';

const recipe = codeOf('A database and transactions');
const withFallback = recipe.replace('@Resilient({', '@Resilient({ fallback: () => {},');
const swapped = withFallback.replace(/(@Resilient.*)\n\s*(@Transactional.*)/, '$2 $1');

describe.skipIf(!findProgram('pg_ctlcluster', 'postgresql'))('transactions', () => {
  let postgres: Postgres;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.close());

  async function startBank(code: string) {
    const admin = postgres.pool();
    await admin.query(`DROP TABLE IF EXISTS accounts;
      CREATE TABLE accounts (id text PRIMARY KEY, balance int CHECK (balance >= 0));
      INSERT INTO accounts VALUES ('a', 100), ('b', 0)`);
    const { user: username, ...connection } = postgres.connection;
    const source = await new DataSource({ type: 'postgres', username, ...connection }).initialize();
    onTestFinished(() => source.destroy());
    const database = {
      module: class DatabaseModule {},
      providers: [{ provide: DataSource, useValue: source }],
      exports: [DataSource],
    };
    const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
    const plugins = [new ClsPluginTransactional({ imports: [database], adapter })];
    const { Accounts } = await load(code);
    const { app, ...context } = await startContext({
      imports: [ClsModule.forRoot({ global: true, plugins })],
      providers: [Accounts],
    });
    const column = async (sql: string) =>
      (await admin.query({ text: sql, rowMode: 'array' })).rows.flat();
    const balances = () => column('SELECT balance FROM accounts ORDER BY id');

    /** Times a transfer out between its two updates, and then lets it go on to its end. */
    async function timeOutHalfway() {
      const blocker = await admin.connect();
      await blocker.query("BEGIN; SELECT FROM accounts WHERE id = 'a' FOR NO KEY UPDATE");
      const result = app
        .get(Accounts)
        .transfer('a', 'b', 30)
        .catch((error: any) => error.code);
      await expectSoon(() => column('SELECT 1 FROM pg_locks WHERE NOT granted')).toEqual([1]);
      await context.clock.advance('2s');
      const outcome = await result;
      await blocker.query('ROLLBACK');
      blocker.release();
      const open = `SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend'
        AND xact_start IS NOT NULL AND pid <> pg_backend_pid()`;
      await expectSoon(() => column(open)).toEqual([]);
      return outcome;
    }
    return { accounts: app.get(Accounts), balances, timeOutHalfway, ...context };
  }

  it('commits a transfer, rolls an overdraft back, and does not count it', async () => {
    const { accounts, balances, resilience } = await startBank(recipe);
    const command = resilience.command('Accounts.transfer');
    command.configure({ circuitBreaker: { consecutiveFailures: 1 } });
    await accounts.transfer('a', 'b', 30);
    expect(await errorOf(accounts.transfer('a', 'b', 500))).toMatchObject({ code: '23514' });
    expect([await balances(), command.state]).toEqual([[70, 30], 'closed']);
  });

  it('rolls back after a timeout', async () => {
    const { timeOutHalfway, balances } = await startBank(recipe);
    expect([await timeOutHalfway(), await balances()]).toEqual(['TIMEOUT', [100, 0]]);
  });

  it('commits late without the check of the signal', async () => {
    const { timeOutHalfway, balances } = await startBank(recipe.replace(/.*throwIfAborted.*/, ''));
    expect([await timeOutHalfway(), await balances()]).toEqual(['TIMEOUT', [70, 30]]);
  });

  it.each([
    ['rolls back before the fallback', withFallback, [100, 0]],
    ['commits half of the work in the other order', swapped, [100, 30]],
  ])('%s', async (_, code, expected) => {
    const failing = code.replace(/await .*-amount.*/, "throw new Error('halfway');");
    const { accounts, balances } = await startBank(failing);
    await accounts.transfer('a', 'b', 30);
    expect(await balances()).toEqual(expected);
  });
});
