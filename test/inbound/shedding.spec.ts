import { Controller, Get, Injectable, Param, Post, UseGuards } from '@nestjs/common';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Priority, type ResilienceModuleOptions } from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { IncomingMessage, ServerResponse } from 'node:http';
import { connect, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { PLATFORMS, startContext } from '../support/app.js';
import { requestText, startShop, work } from './support.js';

const guard = { canActivate: () => work.do('guard', 0) !== '' };

@Controller()
class Shop {
  @Get('browse/:ms') browse(@Param('ms') ms: string) {
    return work.do('browse', Number(ms));
  }
  @Get('pay/:ms') @Priority('critical') pay(@Param('ms') ms: string) {
    return work.do('pay', Number(ms));
  }
  @Get('search') @Priority('high') search() {
    return work.do('search', 20);
  }
  @Get('report') @Priority('low') report() {
    return work.do('report', 20);
  }
  @Post('upload') @UseGuards(guard) upload() {}
}

const times = (count: number, request: string) => Array<string>(count).fill(request);
/** It goes first, and takes so long that whatever waits behind it is refused. */
const BLOCKER = 'GET /pay/600';

describe.each(PLATFORMS)('on %s', (platform) => {
  const start = (options?: ResilienceModuleOptions) =>
    startShop(platform, { controllers: [Shop], options });

  it('serves a burst that clears within maxWait, the most important first', async () => {
    const { statuses } = await start();
    const burst = ['GET /pay/20', 'GET /report', 'GET /browse/400', 'GET /search', 'GET /pay/20'];
    expect(await statuses(burst)).toEqual([200, 200, 200, 200, 200]);
    expect(work.begun).toEqual(['pay', 'pay', 'search', 'browse', 'report']);
  });

  it('refuses what cannot begin within maxWait, and counts it', async () => {
    const { statuses, resilience, logs } = await start({ inbound: { shed: { maxWait: '250ms' } } });
    const burst = ['GET /pay/0', ...times(4, 'GET /browse/100'), 'GET /pay/100'];
    expect((await statuses(burst)).filter((status) => status === 503)).toHaveLength(1);
    expect(resilience.inboundStats()).toMatchObject({
      shedEnabled: true,
      parked: 0,
      served: { critical: 2, normal: 3 },
      shed: { critical: 0, normal: 1 },
    });
    expect(logs.filter((line) => line.includes('overloaded'))).toHaveLength(1);
  });

  it('refuses before the body has come and before guards run', async () => {
    const { together } = await start();
    const upload = ['POST /upload', 'content-type: application/json', 'content-length: 100'];
    const [, , refusal] = await together(['GET /pay/20', BLOCKER, upload]);
    const [head, body] = refusal!.text.split('\r\n\r\n');
    expect(head!.toLowerCase().split('\r\n')).toEqual(
      expect.arrayContaining([
        'http/1.1 503 service unavailable',
        'retry-after: 1',
        'x-overloaded: 1',
      ]),
    );
    expect(JSON.parse(body!)).toMatchObject({ statusCode: 503, code: 'OVERLOADED' });
    expect(work.begun).not.toContain('guard');
  });

  it('gives the next burst all of maxWait again', async () => {
    const { statuses } = await start();
    expect(await statuses(times(10, 'GET /browse/100'))).toContain(503);
    expect(await statuses(times(5, 'GET /browse/100'))).toEqual([200, 200, 200, 200, 200]);
  });

  it('gives important requests as much time as reading a flood takes', async () => {
    const { app, statuses } = await start();
    let turn: NodeJS.Immediate;
    const readFlood = () => {
      work.time += 100;
      turn = setImmediate(readFlood);
    };
    app.getHttpServer().prependOnceListener('request', () => (turn = setImmediate(readFlood)));
    onTestFinished(() => clearImmediate(turn));
    await statuses([...times(11, 'GET /pay/20'), 'GET /report']);
    expect(work.begun.filter((name) => name === 'pay')).toHaveLength(11);
  });

  it('never runs a parked request whose caller has left', async () => {
    const { open, statuses } = await start();
    const [first, leaving] = [await open(), await open()];
    first.write(requestText('GET /pay/100'));
    leaving.write(requestText('GET /search'));
    leaving.destroy();
    await statuses(['GET /report']);
    expect(work.begun).toEqual(['pay', 'report']);
  });

  it('runs the request of a caller that leaves at once, while nothing waits', async () => {
    const { url } = await start();
    connect(Number(new URL(url).port), '127.0.0.1')
      .end(requestText('GET /search'))
      .resume();
    await expect.poll(() => work.begun).toEqual(['search']);
  });

  it('refuses nothing unless it is on', async () => {
    const { statuses } = await start({ inbound: {} });
    expect(await statuses(times(3, BLOCKER))).toEqual([200, 200, 200]);
  });

  it.each([{ interceptor: false }, { context: false }])('sheds with %o', async (options) => {
    const { statuses } = await start(options);
    expect(await statuses(['GET /pay/20', BLOCKER, 'GET /report'])).toEqual([200, 200, 503]);
  });

  it("never sheds Terminus's routes or our own endpoints, even once minified", async () => {
    const rename = (value: string) =>
      void Object.defineProperty(HealthCheckService, 'name', { value });
    rename('t');
    onTestFinished(() => rename('HealthCheckService'));
    @Injectable()
    class Checks {
      constructor(readonly health: HealthCheckService) {}
    }
    @Controller()
    class Mixed {
      constructor(private readonly checks: Checks) {}
      @Get('ready') @HealthCheck() ready() {
        return this.checks.health.check([]);
      }
      @Get('hello') hello() {}
    }
    @Controller()
    class Unmarked {
      constructor(private readonly health: HealthCheckService) {}
      @Get('live') live() {
        return this.health.check([]);
      }
    }
    const { statuses } = await startShop(platform, {
      imports: [TerminusModule],
      controllers: [Shop, Mixed, Unmarked],
      providers: [Checks],
      options: { endpoints: { health: true, metrics: true } },
    });
    const probes = ['GET /ready', 'GET /live?full=1', 'GET /health', 'GET /metrics'];
    const [, , hello, ...rest] = await statuses(['GET /pay/20', BLOCKER, 'GET /hello', ...probes]);
    expect({ hello, rest }).toEqual({ hello: 503, rest: [200, 200, 200, 200] });
  });

  it('starts a parked request in the async context of its arrival', async () => {
    const trace = new AsyncLocalStorage<string>();
    @Controller()
    class Traced {
      @Get(':id') get() {
        return work.do(String(trace.getStore()), 20);
      }
    }
    const { app, statuses } = await startShop(platform, { controllers: [Traced] });
    const server = app.getHttpServer();
    const emit = server.emit.bind(server);
    server.emit = (event: string, ...args: any[]) =>
      event === 'request' ? trace.run(args[0].url, emit, event, ...args) : emit(event, ...args);
    await statuses(['GET /a', 'GET /b', 'GET /c']);
    expect(work.begun).toEqual(['/a', '/b', '/c']);
  });
});

it('parks at most 10,000 requests, and refuses the least important to make room', async () => {
  const { app, resilience } = await startShop('node', { controllers: [Shop] });
  // Sockets would deliver them over several turns, so they go straight to the platform.
  const arrive = (url: string) => {
    const request = Object.assign(new IncomingMessage(new Socket()), { method: 'GET', url });
    app.getHttpAdapter().getInstance()(request, new ServerResponse(request));
  };
  arrive('/pay/20');
  work.time += 20;
  for (let sent = 0; sent < 10_000; sent++) arrive('/report');
  arrive(BLOCKER.slice(4));
  expect(resilience.inboundStats()).toMatchObject({
    parked: 10_000,
    shed: { critical: 0, low: 1 },
  });
  await expect.poll(() => resilience.inboundStats().parked, { timeout: 10_000 }).toBe(0);
  expect(work.begun).toEqual(['pay', 'pay']);
});

it('does not begin a whole queue of handlers that compute only after their I/O', async () => {
  const inFlight = { now: 0, seen: [] as number[] };
  @Controller()
  class Queries {
    @Get() async get() {
      inFlight.seen.push(++inFlight.now);
      await sleep(20);
      for (const end = performance.now() + 5; performance.now() < end;);
      inFlight.now--;
    }
  }
  const { open } = await startShop('node', { controllers: [Queries] });
  const sockets = [];
  while (sockets.length < 100) sockets.push(await open());
  const send = (some: typeof sockets) =>
    Promise.all(
      some.map(
        (socket) => new Promise((done) => socket.once('data', done).write(requestText('GET /'))),
      ),
    );
  // The first wave shows what a request costs.
  await send(sockets.slice(0, 40));
  inFlight.seen = [];
  await send(sockets);
  expect(Math.max(...inFlight.seen)).toBeLessThan(75);
});

it('names a mistake in the options', async () => {
  const shed = { maxWait: 'soon', trustHeaders: true } as never;
  await expect(startContext({ options: { inbound: { shed } } })).rejects.toThrow(
    /inbound\.shed\.maxWait must be a duration[^]*inbound\.shed\.trustHeaders is not an option/,
  );
  expect(() => Priority('urgent' as never)).toThrow('@Priority must be "critical" or');
});
