import { Redis, type RedisOptions } from 'ioredis';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../support/free-port.js';

/** A client that comes back quickly, and whose connection errors are expected. */
export function connect(port: number, options: RedisOptions = {}) {
  const client = new Redis({ host: '127.0.0.1', port, retryStrategy: () => 50, ...options });
  return client.on('error', () => {});
}

/** A real `redis-server` on a loopback port. It saves only when told to. */
export async function startRedisServer(program: string, extraArguments: string[] = []) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'breakwater-redis-'));
  const settings = ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', folder, '--save', ''];
  let child: ChildProcess;
  let exited: Promise<unknown>;

  const start = () => {
    child = spawn(program, [...settings, ...extraArguments], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    exited = once(child, 'exit');
    return new Promise<void>((resolve, reject) => {
      let output = '';
      child.stdout!.on('data', (chunk) => {
        output += chunk;
        if (output.includes('Ready to accept connections')) resolve();
      });
      exited.then(() => reject(new Error(`redis-server did not start:\n${output}`)), reject);
    });
  };
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };

  await start();
  const admin = connect(port, { maxRetriesPerRequest: null });
  return {
    port,
    admin,
    start,
    kill,
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
    async close() {
      admin.disconnect();
      await kill();
      rmSync(folder, { recursive: true });
    },
  };
}

export type RedisServer = Awaited<ReturnType<typeof startRedisServer>>;
