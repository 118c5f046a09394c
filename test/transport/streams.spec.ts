import { Body, Get, Put } from '@nestjs/common';
import { remote, ResilientClient, Streamed, type ServiceOptions } from 'nestjs-breakwater';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { deadUrl, errorOf, expectSoon, json, startUpstream, status } from '../http/support.js';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { streamOf } from './support.js';

@ResilientClient({ name: 'files', timeout: '10m' })
class Files {
  @Get('file') @Streamed() download(): Promise<Readable> {
    return remote();
  }
  @Get('file') read(): Promise<Buffer> {
    return remote();
  }
  @Put('file') upload(@Body() body: Readable): Promise<unknown> {
    return remote(body);
  }
}

async function start(urls: string[], more: ServiceOptions = {}) {
  const app = await startContext({
    providers: [Files],
    options: { services: { files: { urls, ...more } } },
  });
  const counts = () => app.resilience.command('Files.upload').stats().counts;
  return { ...app, files: app.app.get(Files), counts };
}

it('fails a reply that stalls for idleTimeout, and not one that only takes long', async () => {
  let reply!: ServerResponse;
  const upstream = await startUpstream((response) => (reply = response).flushHeaders());
  const { files, clock } = await start([upstream.url]);
  const stream = (await files.download()).resume();
  for (let part = 0; part < 3; part++) {
    await clock.advance('29s');
    reply.write('part');
    await once(stream, 'data');
  }
  const failed = errorOf(once(stream, 'end'));
  await clock.advance('30s');
  expect((await failed).message).toContain('the reply stalled for idleTimeout');
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
});

it('reads no further ahead than its reader, and frees a stream that nobody reads', async () => {
  let reply!: ServerResponse;
  const upstream = await startUpstream((response) =>
    (reply = response).write(Buffer.alloc(2 ** 24)),
  );
  const { files, clock } = await start([upstream.url], { maxResponseSize: 10 });
  const stream = await files.download();
  for (let turn = 0; turn < 200; turn++) await nextTurn();
  expect(stream.readableLength).toBeLessThan(2 ** 18);
  expect(reply.writableLength).toBeGreaterThan(0);
  await clock.advance('30s');
  await expectSoon(() => upstream.seen[0]!.aborted).toBe(true);
});

it('tells the reader of a reply that is cut short', async () => {
  let reply!: ServerResponse;
  const upstream = await startUpstream((response) => (reply = response).write('part'));
  const stream = await (await start([upstream.url])).files.download();
  reply.destroy();
  expect(await errorOf(text(stream))).toMatchObject({ code: 'REMOTE_ERROR' });
});

it('takes an upload that was never sent to another instance, whole', async () => {
  const upstream = await startUpstream();
  const { files } = await start([await deadUrl(), upstream.url]);
  await files.upload(streamOf('a', 'b'));
  await files.upload(streamOf('a', 'b'));
  expect(upstream.seen.map(({ body }) => body)).toEqual(['ab', 'ab']);
});

it.each([503, 307])('does not send an upload again after a %i', async (code) => {
  const upstream = await startUpstream(status(code, { location: '/other' }));
  const { files } = await start([upstream.url, `${upstream.url}/second`]);
  const stream = streamOf('a');
  expect(await errorOf(files.upload(stream))).toMatchObject({ upstream: { status: code } });
  expect((await errorOf(files.upload(stream))).message).toContain('The request was not sent');
  expect(upstream.seen).toHaveLength(1);
});

it('fails an upload that stalls, but waits for the reply to one that has ended', async () => {
  const upstream = await startUpstream(() => {});
  const { files, clock } = await start([upstream.url], { idleTimeout: '5s' });
  const source = new PassThrough();
  source.write('part');
  const stalled = errorOf(files.upload(source));
  await once(upstream.server, 'request');
  await clock.advance('5s');
  expect((await stalled).message).toContain('the upload stalled for idleTimeout');
  await expectSoon(() => source.destroyed).toBe(true);

  await upstream.received(1);
  const replies: ServerResponse[] = [];
  upstream.behave = (response) => replies.push(response);
  const slow = files.upload(streamOf('a'));
  await upstream.received(2);
  await clock.advance('1m');
  json('saved')(replies[0]!, upstream.seen[1]!);
  expect(await slow).toBe('saved');
});

it("does not hold the caller's own failing stream against the service, nor let it pass for whole", async () => {
  const completed: boolean[] = [];
  const { url, server } = await startStub((request) =>
    request.resume().on('close', () => completed.push(request.complete)),
  );
  const { files, counts } = await start([url]);
  const source = new PassThrough();
  source.write('part');
  const failed = errorOf(files.upload(source));
  await once(server, 'request');
  source.destroy(new Error('the disk is gone'));
  expect((await failed).cause.message).toBe('the disk is gone');
  await expectSoon(() => completed).toEqual([false]);
  expect((await errorOf(files.upload(Readable.from([{ id: 1 }])))).cause.message).toContain(
    'text or bytes',
  );
  expect(counts()).toMatchObject({ failure: 0 });
});

it.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('unpacks %s up to the limit, and a stream past it', async (encoding, pack) => {
  const upstream = await startUpstream();
  const { files } = await start([upstream.url], { maxResponseSize: 600_000 });
  const serve = (bytes: Buffer) => {
    upstream.behave = (response) => response.setHeader('content-encoding', encoding).end(bytes);
  };
  for (const size of [10, 600_000]) {
    serve(pack(Buffer.alloc(size)));
    expect((await files.read()).length).toBe(size);
  }
  serve(pack(Buffer.alloc(600_001)));
  expect((await errorOf(files.read())).reason).toContain('larger than maxResponseSize');
  expect((await text(await files.download())).length).toBe(600_001);
  serve(Buffer.from('not compressed'));
  expect((await errorOf(files.read())).reason).toBe('the reply could not be decompressed');
});

it('holds one reply at a time in memory when many unpack past the limit', async () => {
  const limit = 8 * 2 ** 20;
  const packed = gzipSync(Buffer.alloc(4 * limit));
  const upstream = await startUpstream((response) =>
    response.setHeader('content-encoding', 'gzip').end(packed),
  );
  const { files } = await start([upstream.url], { maxResponseSize: limit, circuitBreaker: false });
  const before = process.memoryUsage().arrayBuffers;
  let peak = 0;
  const read = () =>
    errorOf(files.read()).finally(
      () => (peak = Math.max(peak, process.memoryUsage().arrayBuffers)),
    );
  const errors = await Promise.all(Array.from({ length: 50 }, read));
  expect(new Set(errors.map(({ reason }) => reason))).toEqual(
    new Set([`the reply is larger than maxResponseSize (${limit} bytes)`]),
  );
  expect(peak - before).toBeLessThan(25 * limit);
});

it.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
])('unpacks a reply of %s while oversized ones wait their turn', async (encoding, pack) => {
  const [oversized, fitting] = [pack(Buffer.alloc(2 ** 24 + 1)), pack(Buffer.alloc(300_000))];
  const upstream = await startUpstream((response) =>
    response.setHeader('content-encoding', encoding).end(oversized),
  );
  const options = { maxResponseSize: 2 ** 24, circuitBreaker: false } as const;
  const { files } = await start([upstream.url], options);
  let refused = 0;
  const others = Array.from({ length: 20 }, () => errorOf(files.read()).then(() => refused++));
  await Promise.race(others);
  upstream.behave = (response) => response.setHeader('content-encoding', encoding).end(fitting);
  expect(await files.read()).toHaveLength(300_000);
  expect(refused).toBeLessThan(15);
  await Promise.all(others);
});
