import { Controller, Get, Injectable, Module, Post, Res, Sse } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientProxyFactory, MessagePattern, Transport } from '@nestjs/microservices';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { NodeAdapter } from '@nestjs/platform-node';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import {
  ResilienceModule,
  ResilienceService,
  Resilient,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { firstValueFrom, NEVER, startWith } from 'rxjs';
import { Agent, Client, H2CClient, request } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { errorOf, expectSoon } from '../http/support.js';
import { recordingLogger, startApp, startContext } from '../support/app.js';
import { freePort } from '../support/free-port.js';

/** Writes wait until `finish` is called, and fail if the database has closed by then. */
@Injectable()
class Database {
  waiting = 0;
  saved = 0;
  isOpen = true;
  finish!: () => void;
  private readonly finished = new Promise<void>((resolve) => (this.finish = resolve));

  async write() {
    this.waiting++;
    await this.finished;
    if (!this.isOpen) throw new Error('The database is closed');
    return String(++this.saved);
  }

  onModuleDestroy() {
    this.isOpen = false;
  }
}

@Controller()
class Orders {
  constructor(private readonly database: Database) {}

  @Get('ping') ping() {
    return 'pong';
  }
  @Post('plain') plain() {
    return this.database.write();
  }
  @Post('protected') @Resilient({ timeout: '20s' }) guarded(): Promise<string> {
    return this.database.write();
  }
  @MessagePattern('save') message() {
    return this.database.write();
  }
  @MessagePattern('watch') watch() {
    return NEVER.pipe(startWith('first'));
  }
  @Sse('events') events() {
    return NEVER.pipe(startWith({ data: 'first' }));
  }
  @Get('raw-events') rawEvents(@Res() { raw }: any) {
    raw.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n');
  }
  @Get('download') async download(@Res() reply: any) {
    const response = reply.raw ?? reply;
    response.write('first ');
    await this.database.write().catch(() => {});
    response.end('last');
  }
}

const ADAPTERS = {
  express: () => new ExpressAdapter(),
  fastify: () => new FastifyAdapter(),
  node: () => new NodeAdapter(),
};

function moduleWith(options: ResilienceModuleOptions, imports: any[] = []) {
  @Module({
    imports: [ResilienceModule.forRoot(options), ...imports],
    controllers: [Orders],
    providers: [Database],
  })
  class App {}
  return App;
}

async function serve(adapter: any, options: ResilienceModuleOptions = {}, imports: any[] = []) {
  const { lines: logs, logger } = recordingLogger();
  const app = await NestFactory.create(moduleWith(options, imports), adapter, { logger });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const dispatcher = new Agent();
  onTestFinished(() => dispatcher.destroy());
  const send = (method: 'GET' | 'POST', path: string) =>
    request(`${url}/${path}`, { method, dispatcher });
  const isAccepting = () =>
    new Promise((resolve) => {
      const socket = connect(Number(new URL(url).port), '127.0.0.1');
      socket.on('error', () => resolve(false)).on('connect', () => resolve(!!socket.destroy()));
    });
  const close = (signal?: string): Promise<void> => (app as any).close(signal);
  return { app, url, logs, send, isAccepting, close, database: app.get(Database) };
}

describe.each(Object.entries(ADAPTERS))('on %s', (_, adapter) => {
  it.each([
    ['protected', true],
    ['plain', true],
    ['plain', false],
  ])('saves 100 %s writes in flight (interceptor: %s)', async (route, interceptor) => {
    const { send, isAccepting, close, database } = await serve(adapter(), { interceptor });
    const replies = Promise.all(Array.from({ length: 100 }, () => send('POST', route)));
    await expectSoon(() => database.waiting).toBe(100);
    const closed = close();
    await expectSoon(isAccepting).toBe(false);
    database.finish();
    for (const reply of await replies)
      expect(reply).toMatchObject({ statusCode: 201, headers: { connection: 'close' } });
    await closed;
    expect(database).toMatchObject({ saved: 100, isOpen: false });
  });

  it('saves a plain write whose caller has hung up', async () => {
    const { url, close, database, isAccepting } = await serve(adapter());
    const client = new Client(url);
    const reply = errorOf(client.request({ method: 'POST', path: '/plain' }));
    await expectSoon(() => database.waiting).toBe(1);
    await Promise.all([client.destroy(), reply]);
    const closed = close();
    await expectSoon(isAccepting).toBe(false);
    setTimeout(database.finish, 150);
    await closed;
    expect(database.saved).toBe(1);
  });

  it('serves a request that was on its way on an idle connection', async () => {
    const { url, isAccepting, close, database, send } = await serve(adapter());
    const client = new Client(url);
    onTestFinished(() => client.destroy());
    await (await client.request({ method: 'GET', path: '/ping' })).body.dump();
    const running = send('POST', 'plain');
    await expectSoon(() => database.waiting).toBe(1);
    const closed = close();
    await expectSoon(isAccepting).toBe(false);
    expect((await client.request({ method: 'GET', path: '/ping' })).statusCode).toBe(200);
    database.finish();
    await Promise.all([running, closed]);
  });

  it('does not wait for an event stream, and lets a download end after the hooks', async () => {
    const { send, close, database, logs } = await serve(adapter(), { shutdown: { timeout: '1h' } });
    const events = errorOf((await send('GET', 'events')).body.text());
    const download = (await send('GET', 'download')).body.text();
    const closed = close();
    await events;
    expect(database.isOpen).toBe(false);
    database.finish();
    expect(await download).toBe('first last');
    await closed;
    expect(logs.join()).not.toContain('Shutting down');
  });

  it('gives up on a request after the timeout, and says so', async () => {
    const { send, close, database, logs } = await serve(adapter(), { shutdown: { timeout: 30 } });
    const hung = errorOf(send('POST', 'plain'));
    await expectSoon(() => database.waiting).toBe(1);
    await close();
    expect((await hung).code).toBe('UND_ERR_SOCKET');
    expect(logs.join()).toContain('requests still running: shutdown.timeout (30 ms) has passed');
  });
});

it("waits for HTTP/2 requests, and still runs Fastify's own close hooks", async () => {
  const adapter = new FastifyAdapter({ http2: true });
  let hookRan = false;
  adapter.getInstance().addHook('onClose', async () => void (hookRan = true));
  const { url, close, database, isAccepting } = await serve(adapter);
  const session = connectHttp2(url);
  onTestFinished(() => session.destroy());
  const stream = session.request({ ':method': 'POST', ':path': '/plain' }).end().resume();
  await expectSoon(() => database.waiting).toBe(1);
  const closed = close();
  await expectSoon(isAccepting).toBe(false);
  database.finish();
  expect((await once(stream, 'response'))[0][':status']).toBe(201);
  await closed;
  expect(hookRan).toBe(true);
});

describe('on HTTP/2', () => {
  async function start() {
    const adapter = new FastifyAdapter({ http2: true });
    const served = await serve(adapter, { shutdown: { timeout: '1h' } });
    const client = new H2CClient(served.url);
    onTestFinished(() => client.destroy());
    return { ...served, client };
  }

  it.each([
    ['undici, which fails it at a GOAWAY frame', 201],
    ['a caller that has hung up', 'UND_ERR_DESTROYED'],
  ])('saves a write from %s', async (_, expected) => {
    const { client, close, database, isAccepting } = await start();
    const reply = client.request({ method: 'POST', path: '/plain' }).then(
      ({ statusCode }) => statusCode,
      ({ code }) => code,
    );
    await expectSoon(() => database.waiting).toBe(1);
    if (expected !== 201) await client.destroy();
    const closed = close();
    await expectSoon(isAccepting).toBe(false);
    setTimeout(database.finish, 150);
    await closed;
    expect([await reply, database.saved]).toEqual([expected, 1]);
  });

  it('does not wait for an event stream', async () => {
    const { url, close, database } = await start();
    const session = connectHttp2(url);
    onTestFinished(() => session.destroy());
    const stream = session.request({ ':path': '/raw-events' });
    await once(stream, 'data');
    await Promise.all([close(), once(stream, 'close')]);
    expect(database.isOpen).toBe(false);
  });
});

it('reads 503 and serves on for the delay, turning callers away', async () => {
  const { app, url, clock } = await startApp('fastify', {
    options: { shutdown: { delay: '1h' }, endpoints: { health: true } },
    controllers: [Orders],
    providers: [Database],
  });
  const database = app.get(Database);
  const closed = app.close();
  await clock.advance('59m');
  expect((await fetch(`${url}/health`)).status).toBe(503);
  const { statusCode, headers } = await request(`${url}/ping`);
  expect(statusCode).toBe(200);
  expect(headers).toMatchObject({ connection: 'close', 'x-draining': '60000' });
  expect(database.isOpen).toBe(true);
  await clock.advance('1m');
  await closed;
  expect(database.isOpen).toBe(false);
});

describe("with Terminus's gracefulShutdownTimeoutMs", () => {
  const start = (gracefulShutdownTimeoutMs: number) =>
    serve(ADAPTERS.express(), { endpoints: { health: true } }, [
      TerminusModule.forRoot({ gracefulShutdownTimeoutMs }),
    ]);

  it('serves on for that period after SIGTERM, once, while every check reads 503', async () => {
    const { app, send, close, database, logs } = await start(600);
    const checks = app.get(HealthCheckService, { each: true });
    const closed = close('SIGTERM');
    expect((await send('GET', 'health')).statusCode).toBe(503);
    for (const health of checks) expect((await errorOf(health.check([]))).getStatus()).toBe(503);
    const { headers } = await send('GET', 'ping');
    expect(Number(headers['x-draining'])).toBeGreaterThan(0);
    expect(database.isOpen).toBe(true);
    await closed;
    expect(logs.filter((line) => line.includes('Awaiting 600ms'))).toHaveLength(1);
  });

  it('closes at once without that signal, as Terminus does', async () => {
    const { close, database } = await start(3_600_000);
    await close();
    expect(database.isOpen).toBe(false);
  });
});

it("answers a hybrid app's plain message, and does not wait for its open stream", async () => {
  const { lines, logger } = recordingLogger();
  const App = moduleWith({ shutdown: { timeout: '1h' } });
  const app = await NestFactory.create(App, { logger });
  const options = { host: '127.0.0.1', port: await freePort() };
  app.connectMicroservice({ transport: Transport.TCP, options });
  await (await app.startAllMicroservices()).init();
  const client = ClientProxyFactory.create({ transport: Transport.TCP, options });
  onTestFinished(() => client.close());
  await firstValueFrom(client.send('watch', {}));
  const reply = firstValueFrom(client.send('save', {}));
  const database = app.get(Database);
  await expectSoon(() => database.waiting).toBe(1);
  setTimeout(database.finish, 150);
  await app.close();
  expect(await reply).toBe('1');
  expect(lines.join()).not.toContain('Shutting down');
});

it('finishes its work and runs the hooks though the registry rejects', async () => {
  const session = {
    refreshInterval: 1000,
    lookup: async () => [],
    announce() {},
    withdraw: () => Promise.reject(new Error('down')),
    async close() {},
  };
  const { send, close, database, logs } = await serve(ADAPTERS.express(), {
    discovery: { open: () => session },
  });
  const reply = send('POST', 'plain');
  await expectSoon(() => database.waiting).toBe(1);
  setTimeout(database.finish, 50);
  await Promise.all([close(), reply]);
  expect(database).toMatchObject({ saved: 1, isOpen: false });
  expect(logs.join()).toContain('Could not leave the registry');
});

describe('calls that begin during shutdown', () => {
  async function start() {
    const App = moduleWith({ shutdown: { timeout: '1h' } });
    const app = await NestFactory.createApplicationContext(App, { logger: false });
    const database = app.get(Database);
    database.finish();
    const run = (body: () => Promise<unknown>) =>
      app.get(ResilienceService).run({ key: 'step', timeout: '20s' }, body);
    const save = (after: number) => run(() => sleep(after).then(() => database.write()));
    return { app, database, run, save };
  }

  it("are awaited when they are a job's next steps, or left behind by one", async () => {
    const { app, database, run, save } = await start();
    const leavesOneBehind = () => run(() => sleep(20).then(() => void save(50)));
    void save(20)
      .then(() => save(20))
      .then(leavesOneBehind);
    await app.close();
    expect(database.saved).toBe(3);
  });

  it('let the hooks stop a poller, whose last call then ends before the app does', async () => {
    const { app, database, run } = await start();
    let running = 0;
    const poll = () => sleep(30).then(() => running--);
    void (async () => {
      while (database.isOpen) await run(() => (running++, poll()));
    })();
    await app.close();
    expect(running).toBe(0);
  });
});

describe('with no HTTP server', () => {
  it.each([
    [
      'an application context',
      (App: any) => NestFactory.createApplicationContext(App, { logger: false }),
    ],
    [
      'a microservice',
      async (App: any) => {
        const options = { host: '127.0.0.1', port: await freePort() };
        const app = await NestFactory.createMicroservice(App, {
          transport: Transport.TCP,
          options,
          logger: false,
        });
        await app.listen();
        return app;
      },
    ],
  ])('%s waits for a body that has timed out', async (_, create) => {
    const app = await create(moduleWith({}));
    const database = app.get(Database);
    const call = app
      .get(ResilienceService)
      .run({ key: 'save', timeout: 5 }, () => database.write());
    expect((await errorOf(call)).code).toBe('TIMEOUT');
    const closed = app.close();
    setTimeout(database.finish, 50);
    await closed;
    expect(database).toMatchObject({ saved: 1, isOpen: false });
  });

  it('a test app closes though nobody advances its clock', async () => {
    const { app, resilience, logs } = await startContext();
    resilience.run({ key: 'hung' }, () => new Promise(() => {})).catch(() => {});
    await app.close();
    expect(logs.join()).toContain('Shutting down with calls still running');
  });
});

it('stops the boot when the option is wrong', async () => {
  await expect(startContext({ options: { shutdown: { delay: 'soon' as never } } })).rejects.toThrow(
    /shutdown: delay must be/,
  );
});
