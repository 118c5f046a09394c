import { Body, Controller, Get, Injectable, Post, Res } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { currentCall, Resilient, ResilienceModule, type InboundOptions } from 'nestjs-breakwater';
import { AsyncResource } from 'node:async_hooks';
import { request } from 'node:http';
import { connect } from 'node:http2';
import { Observable } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import { errorsIn, Upstream } from './upstream.js';

const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 10_000, interval: 5 });
const TRIPS_AT_ONCE = { minimumCalls: 1 };

@Injectable()
class Work {
  readonly signals: AbortSignal[] = [];
  teardowns = 0;

  @Resilient({ circuitBreaker: TRIPS_AT_ONCE })
  async hang(): Promise<string> {
    const { signal } = currentCall()!;
    this.signals.push(signal);
    return new Promise((_, reject) => signal.addEventListener('abort', reject));
  }

  @Resilient({ fallback: () => 'spare' })
  async hangWithFallback(): Promise<string> {
    return this.hang();
  }

  @Resilient({ circuitBreaker: TRIPS_AT_ONCE })
  stream(): Observable<string> {
    return new Observable(() => {
      this.signals.push(currentCall()!.signal);
      return () => this.teardowns++;
    });
  }

  @Resilient()
  async remaining() {
    return currentCall()!.remaining();
  }
}

@Controller()
class Routes {
  /** Runs code in a request's context, as a socket that the request opened would. */
  inRequest: (<T>(work: () => T) => T) | undefined;
  after: unknown[] | undefined;

  constructor(
    private readonly work: Work,
    private readonly upstream: Upstream,
  ) {}

  @Get('hang') hang() {
    this.inRequest = AsyncResource.bind((work: () => any) => work());
    return this.work.hang();
  }
  @Post('hang') post(@Body() _body: unknown) {
    return this.work.hang();
  }
  @Get('hang-res') hangRes(@Res() _reply: unknown) {
    this.work.hang().catch(() => {});
  }
  @Get('stream') stream() {
    return this.work.stream();
  }
  @Get('fallback') fallback() {
    return this.work.hangWithFallback();
  }
  @Get('remaining') remaining() {
    return this.work.remaining();
  }
  @Post('echo') async echo(@Body() body: { text: string }) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    return { remaining: await this.work.remaining(), length: body.text.length };
  }
  @Get('background') background() {
    this.inRequest = AsyncResource.bind((work: () => any) => work());
    this.work.hang().catch(() => {});
    return this.upstream.twice();
  }
  @Get('cached') async cached() {
    const before = await this.upstream.cached();
    await this.work.hang().catch(() => {});
    this.after = [before, await this.upstream.cached()];
  }
  @Get('steps') async steps() {
    this.after = [await this.work.hang().catch((error) => error.code), await this.work.remaining()];
  }
}

const metadata = { controllers: [Routes], providers: [Work, Upstream] };
const JSON_BODY = { 'content-type': 'application/json' };

describe.each(PLATFORMS)('on %s', (platform) => {
  async function serve(inbound: InboundOptions | undefined) {
    const started = await startApp(platform, { ...metadata, options: { inbound } });
    const work = started.app.get(Work);
    const get = (path: string, timeout: string) =>
      fetch(`${started.url}/${path}`, { headers: { 'x-request-timeout': timeout } });
    /** Resolves, once the work has begun, to a function that hangs up. */
    const begin = async (path: string, method = 'GET') => {
      const outgoing = request(`${started.url}/${path}`, { method, headers: JSON_BODY });
      outgoing.on('error', () => {}).end(method === 'POST' ? '{"a":1}' : undefined);
      await until(() => work.signals.length);
      return () => outgoing.destroy();
    };
    return { ...started, work, routes: started.app.get(Routes), get, begin };
  }

  describe('a deadline', () => {
    it('is ignored unless the module asks for it', async () => {
      const { get } = await serve(undefined);
      expect(await (await get('remaining', '100')).json()).toBe(1000);
    });

    it('shortens the timeout, and is ignored unless it is a plain number', async () => {
      const { get } = await serve({ deadline: true });
      const remaining = async (header: string) => (await get('remaining', header)).json();
      expect([await remaining('250'), await remaining('0.5')]).toEqual([250, 0.5]);
      for (const odd of ['5000', '', '-1', 'NaN', '1e2', '0x10', '2s', '10, 20', '9'.repeat(400)])
        expect([odd, await remaining(odd)]).toEqual([odd, 1000]);
    });

    it('that has passed leaves a call that begins afterwards to its own timeout', async () => {
      const { get } = await serve({ deadline: true });
      expect(await (await get('remaining', '0')).json()).toBe(1000);
    });

    it.each([
      [100, 'closed'],
      [600, 'open'],
    ])('of %i ms in 1000 leaves the circuit %s', async (deadline, state) => {
      const { get, work, clock, resilience } = await serve({ deadline: true });
      const reply = get('hang', String(deadline));
      await until(() => work.signals.length);
      await clock.advance(deadline);
      expect([(await reply).status, work.signals[0]!.aborted]).toEqual([504, true]);
      expect(resilience.command('Work.hang').state).toBe(state);
    });

    it('is answered by the fallback', async () => {
      const { get, work, clock } = await serve({ deadline: true });
      const reply = get('fallback', '100');
      await until(() => work.signals.length);
      await clock.advance(100);
      expect(await (await reply).text()).toBe('spare');
    });
  });

  describe('a disconnect', () => {
    it.each([
      ['GET', 'hang', 'Work.hang'],
      ['POST', 'hang', 'Work.hang'],
      ['GET', 'hang-res', 'Work.hang'],
      ['GET', 'stream', 'Work.stream'],
    ])('cancels %s /%s, with no failure counted or logged', async (method, path, key) => {
      const { begin, work, resilience, logs } = await serve({ cancelOnDisconnect: true });
      const hangUp = await begin(path, method);
      expect(work.signals[0]!.aborted).toBe(false);
      hangUp();
      const command = resilience.command(key);
      await until(() => work.signals[0]!.aborted && command.stats().active === 0);
      expect(command.stats().counts).toMatchObject({ cancelled: 1, failure: 0, timeout: 0 });
      expect([command.state, work.teardowns]).toEqual(['closed', path === 'stream' ? 1 : 0]);
      expect(errorsIn(logs)).toEqual([]);
    });

    it('counts once the call has had half of its timeout', async () => {
      const { begin, work, clock, resilience } = await serve({ cancelOnDisconnect: true });
      const hangUp = await begin('hang');
      await clock.advance(600);
      hangUp();
      await until(() => work.signals[0]!.aborted);
      expect(resilience.command('Work.hang').state).toBe('open');
    });

    it("ends the running call, and lets the handler's later calls run", async () => {
      const { begin, routes } = await serve({ cancelOnDisconnect: true });
      (await begin('steps'))();
      expect(await until(() => routes.after)).toEqual(['CANCELLED', 1000]);
    });

    it("keeps the request's cache for as long as its handler runs", async () => {
      const { begin, routes } = await serve({ cancelOnDisconnect: true });
      (await begin('cached'))();
      expect(await until(() => routes.after)).toEqual([1, 1]);
    });

    it('has no hold on code that merely inherits the context', async () => {
      const { begin, work, routes, clock } = await serve({ cancelOnDisconnect: true });
      (await begin('hang'))();
      await until(() => work.signals[0]!.aborted);
      await clock.advance(0);
      expect(await routes.inRequest!(() => work.remaining())).toBe(1000);
    });

    it('is not the end of a request body', async () => {
      const { url } = await serve({ cancelOnDisconnect: true });
      const body = JSON.stringify({ text: 'x'.repeat(90_000) });
      const reply = await fetch(`${url}/echo`, { method: 'POST', headers: JSON_BODY, body });
      expect(await reply.json()).toEqual({ remaining: 1000, length: 90_000 });
    });
  });

  it('leaves work after the reply to its own timeout, and outside the request cache', async () => {
    const { app, get, work, routes, clock } = await serve({
      deadline: true,
      cancelOnDisconnect: true,
    });
    expect(await (await get('background', '100')).json()).toEqual([1, 1]);
    app.getHttpServer().closeAllConnections();
    await clock.advance(999);
    expect(work.signals[0]!.aborted).toBe(false);
    expect(await routes.inRequest!(() => app.get(Upstream).twice())).toEqual([2, 3]);
    await clock.advance(1);
    expect(work.signals[0]!.aborted).toBe(true);
  });
});

it('cancels when an HTTP/2 client resets its stream', async () => {
  const inbound = { cancelOnDisconnect: true };
  const module = await Test.createTestingModule({
    ...metadata,
    imports: [ResilienceModule.forRoot({ inbound, defaults: { timeout: '1m' } })],
  }).compile();
  const app = module.createNestApplication(new FastifyAdapter({ http2: true }));
  await app.listen(0, '127.0.0.1');
  const session = connect(await app.getUrl());
  onTestFinished(() => (session.destroy(), app.close()));

  const stream = session.request({ ':path': '/steps' });
  await until(() => app.get(Work).signals.length);
  stream.destroy();
  expect(await until(() => app.get(Routes).after)).toContain('CANCELLED');
});
