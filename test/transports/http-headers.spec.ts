import {
  Catch,
  Controller,
  Get,
  Header,
  Injectable,
  Query,
  Res,
  Sse,
  UseGuards,
  type ArgumentsHost,
} from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { Resilient } from 'nestjs-breakwater';
import { concat, defer, of, timer, ignoreElements } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, startApp, type AppSpec } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { CIRCUIT_OPEN, errorsIn, TOKEN, Upstream, UpstreamGuard } from './upstream.js';

const CACHEABLE = 'public, max-age=60';

@Injectable()
class Remote {
  @Resilient({ circuitBreaker: { force: 'open', openFor: 4200 } })
  async refused() {}

  @Resilient({ rateLimit: { limit: 1, per: '30s' } })
  async limited() {}

  @Resilient({ fallback: () => 'spare' })
  async answer(fail?: string) {
    if (fail) throw new Error('down');
    return 'real';
  }
}

@Controller()
class Routes {
  constructor(private readonly remote: Remote) {}

  @Get('refused') refused() {
    return this.remote.refused();
  }
  @Get('limited') limited() {
    return this.remote.limited();
  }
  @Get('refused-res') async refusedRes(@Res() reply: any) {
    reply.send(await this.remote.refused());
  }
  @Get('header') @Header('Cache-Control', CACHEABLE) header(@Query('fail') fail?: string) {
    return this.remote.answer(fail);
  }
  @Get('res') async res(@Res() reply: any, @Query('fail') fail?: string) {
    const answer = await this.remote.answer(fail);
    reply.header('Cache-Control', CACHEABLE).send(answer);
  }
  @Get('raw') raw(@Res() reply: any, @Query('fail') fail?: string) {
    void this.remote
      .answer(fail)
      .then((answer) =>
        (reply.raw ?? reply).writeHead(200, { 'cache-control': CACHEABLE }).end(answer),
      );
  }
  @Sse('events') events() {
    return concat(
      of({ data: 'first' }),
      timer(20).pipe(ignoreElements()),
      defer(() => this.remote.refused()),
    );
  }
}

@Controller()
class Guarded {
  @Get() @UseGuards(UpstreamGuard) get() {}
}

@Catch()
class OwnFilter {
  catch(_: unknown, host: ArgumentsHost) {
    host.switchToHttp().getResponse().status(418).send();
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  const serve = (options: AppSpec['options']) =>
    startApp(platform, { controllers: [Routes], providers: [Remote], options });

  describe.each([true, false])('with context: %s', (context) => {
    it.each([
      ['refused', '5'],
      ['refused-res', '5'],
      ['limited', '30'],
    ])('sends Retry-After for /%s, in whole seconds', async (path, seconds) => {
      const { url } = await serve({ context });
      await fetch(`${url}/${path}`);
      const { status, headers } = await fetch(`${url}/${path}`);
      expect([status, headers.get('retry-after')]).toEqual([503, seconds]);
    });

    it.each(['header', 'res', 'raw'])('forbids caching /%s only after a fallback', async (path) => {
      const { url } = await serve({ context });
      const get = async (query: string) => {
        const reply = await fetch(`${url}/${path}${query}`);
        return [await reply.text(), reply.headers.get('cache-control')];
      };
      expect(await get('?fail=1')).toEqual(['spare', 'no-store']);
      expect(await get('')).toEqual(['real', CACHEABLE]);
    });
  });

  it('still sends the status and the body without the interceptor', async () => {
    const { url } = await serve({ interceptor: false });
    const reply = await fetch(`${url}/refused`);
    expect([reply.status, await reply.json()]).toEqual([503, CIRCUIT_OPEN]);
    expect(reply.headers.has('retry-after')).toBe(false);
  });

  it('names nothing internal when an event stream fails', async () => {
    const { url } = await serve({});
    const text = await (await fetch(`${url}/events`)).text();
    expect(text).toContain('data: CIRCUIT_OPEN: The service is temporarily unavailable');
    expect(text).not.toContain('Remote');
  });

  it("treats a guard's errors like a handler's", async () => {
    const stub = await startStub((_, response) => response.writeHead(500).end());
    const { url, logs } = await startApp(platform, {
      controllers: [Guarded],
      providers: [Upstream],
    });
    expect((await fetch(url)).headers.get('retry-after')).toBe('5');
    expect((await fetch(`${url}?url=${stub.url}`)).status).toBe(502);
    expect(errorsIn(logs)).toEqual([]);
    expect(logs.join()).not.toContain(TOKEN);
  });

  it("leaves errors to the application's own filter", async () => {
    const { url } = await startApp(platform, {
      controllers: [Guarded],
      providers: [Upstream, { provide: APP_FILTER, useClass: OwnFilter }],
    });
    expect((await fetch(url)).status).toBe(418);
  });
});
