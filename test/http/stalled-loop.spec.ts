import { Controller, Get, Param } from '@nestjs/common';
import { remote, ResilientClient } from 'nestjs-breakwater';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { startApp } from '../support/app.js';

// It says when it has all 30 requests, and answers them 200 ms after it is told to.
const STUB = `
const big = JSON.stringify('x'.repeat(300_000));
const gzipped = require('node:zlib').gzipSync(big);
const waiting = [];
const server = require('node:http').createServer((request, response) => {
  response.setHeader('content-type', 'application/json');
  if (request.url === '/gzip') response.setHeader('content-encoding', 'gzip');
  const body = { '/gzip': gzipped, '/big': big, '/small': '"x"' }[request.url];
  if (waiting.push(() => response.end(body)) === 30) process.send('full');
});
process.on('message', () => setTimeout(() => waiting.forEach((answer) => answer()), 200));
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
`;

it('does not time out replies that arrived while the event loop was blocked', async () => {
  const stub = spawn(process.execPath, ['-e', STUB], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  onTestFinished(() => void stub.kill());
  const [port] = await once(stub, 'message');

  @ResilientClient({ name: 'stub', url: `http://127.0.0.1:${port}`, timeout: '2s' })
  class Client {
    @Get(':kind') get(@Param('kind') kind: string): Promise<string> {
      return remote(kind);
    }
  }
  @Controller()
  class Blocker {
    @Get() block() {
      stub.send('answer');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);
    }
  }
  const spec = { providers: [Client], controllers: [Blocker], realTime: true };
  const { app, url, resilience } = await startApp('express', spec);
  const kinds = Array.from({ length: 10 }, () => ['small', 'gzip', 'big']).flat();
  const calls = Promise.all(kinds.map((kind) => app.get(Client).get(kind)));
  await once(stub, 'message');
  await fetch(url);
  expect((await calls).map(({ length }) => length)).toEqual(
    kinds.map((kind) => (kind === 'small' ? 1 : 300_000)),
  );
  expect(resilience.command('Client.get').stats().counts.success).toBe(30);
});
