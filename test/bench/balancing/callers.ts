import 'reflect-metadata';
import { Body, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  remote,
  ResilienceModule,
  ResilienceService,
  ResilientClient,
  type CommandOptions,
} from 'nestjs-breakwater';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Pool } from 'undici';
import { freePort } from '../../support/free-port.js';
import { findProgram } from '../../support/programs.js';

/** Calls a service. A call rejects unless it gets a real answer. */
export interface Caller {
  get(): Promise<unknown>;
  post(body: object): Promise<unknown>;
  stop(): Promise<void>;
}

export type StartCaller = (urls: string[]) => Promise<Caller>;

/** A client, with default options unless others are given. */
export async function startOurs(urls: string[], defaults?: CommandOptions): Promise<Caller> {
  @ResilientClient({ name: 'items' })
  class Items {
    @Get('items') get(): Promise<unknown> {
      return remote();
    }
    @Post('items') post(@Body() body: object): Promise<unknown> {
      return remote(body);
    }
  }
  @Module({
    imports: [ResilienceModule.forRoot({ defaults, services: { items: { urls } } })],
    providers: [Items],
  })
  class App {}
  const app = await NestFactory.createApplicationContext(App, { logger: false });
  const items = app.get(Items);
  return { get: () => items.get(), post: (body) => items.post(body), stop: () => app.close() };
}

async function sendOver(pool: Pool, path: string, json?: object) {
  const { statusCode, body } = await pool.request(
    json
      ? {
          path,
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(json),
        }
      : { path, method: 'GET' },
  );
  await body.dump();
  if (statusCode >= 400) throw new Error(`status ${statusCode}`);
  return true;
}

/** Takes the instances in turn, behind the circuit that our client has by default. */
export const startRotation: StartCaller = async (urls) => {
  const app = await NestFactory.createApplicationContext(ResilienceModule.forRoot(), {
    logger: false,
  });
  const resilience = app.get(ResilienceService);
  const pools = urls.map((url) => new Pool(url));
  let turn = 0;
  const send = (json?: object) =>
    resilience.run({ key: 'items' }, () => sendOver(pools[turn++ % pools.length]!, '/items', json));
  return {
    get: () => send(),
    post: send,
    async stop() {
      await Promise.all([app.close(), ...pools.map((pool) => pool.destroy())]);
    },
  };
};

/** Bare undici, through an HAProxy of its own. */
export const startHaproxy: StartCaller = async (urls) => {
  const program = findProgram('haproxy');
  if (program === undefined) throw new Error('This benchmark needs HAProxy');
  const port = await freePort();
  const folder = await mkdtemp(join(tmpdir(), 'haproxy-'));
  const servers = urls.map((url, index) => `  server s${index} ${new URL(url).host}\n`);
  const template = await readFile('test/bench/balancing/haproxy.cfg', 'utf8');
  await writeFile(join(folder, 'haproxy.cfg'), template + servers.join(''));
  const child = spawn(program, ['-db', '-f', join(folder, 'haproxy.cfg')], {
    env: { PORT: String(port) },
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);

  const pool = new Pool(`http://127.0.0.1:${port}`);
  const send = (path: string, json?: object) => sendOver(pool, path, json);
  while (!(await send('/ready').catch(() => false))) {
    if (child.exitCode !== null) throw new Error('HAProxy did not start');
    await setTimeout(10);
  }
  return {
    get: () => send('/items'),
    post: (body) => send('/items', body),
    async stop() {
      await pool.destroy();
      process.off('exit', kill);
      kill();
      await Promise.all([exited, rm(folder, { recursive: true })]);
    },
  };
};
