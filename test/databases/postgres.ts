import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort } from '../support/free-port.js';

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const DEBIAN = '/usr/lib/postgresql';

function program(name: string) {
  if (!existsSync(DEBIAN)) return name;
  const newest = Math.max(...readdirSync(DEBIAN).map(Number));
  return join(DEBIAN, `${newest}`, 'bin', name);
}

/** Postgres refuses to run as root, so root runs it as the user that its package made. */
function owner() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

/** A real Postgres on a loopback port, in a temporary folder. `close` also ends its pools. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'breakwater-postgres-'));
  const user = owner();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: 'C' } };
  const setUp = ['-D', folder, '-U', 'postgres', '-E', 'UTF8', '--auth=trust', '--no-sync'];
  await promisify(execFile)(program('initdb'), setUp, options);

  const port = await freePort();
  const settings = ['-D', folder, '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-F'];
  const server = spawn(program('postgres'), settings, {
    ...options,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(server, 'exit');
  const stop = () => void server.kill('SIGQUIT');
  process.once('exit', stop);
  await new Promise<void>((resolve, reject) => {
    let output = '';
    server.stderr.on('data', (chunk) => {
      output += chunk;
      if (output.includes('ready to accept connections')) resolve();
    });
    exited.then(() => reject(new Error(`postgres did not start:\n${output}`)), reject);
  });

  const connection = { host: '127.0.0.1', port, user: 'postgres', database: 'postgres' };
  const pools: pg.Pool[] = [];
  return {
    connection,
    pool(config: pg.PoolConfig = {}) {
      // Idle connections break when the server stops.
      const pool = new pg.Pool({ ...connection, ...config }).on('error', () => {});
      pools.push(pool);
      return pool;
    },
    async close() {
      await Promise.all(pools.filter((pool) => !pool.ending).map((pool) => pool.end()));
      process.off('exit', stop);
      stop();
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
