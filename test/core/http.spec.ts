import { HttpModule, HttpService } from '@nestjs/axios';
import {
  All,
  applyDecorators,
  Catch,
  Controller,
  Delete,
  Get,
  Header,
  HttpCode,
  Injectable,
  Param,
  Patch,
  Post,
  Put,
  Query,
  Sse,
  UseFilters,
  UseGuards,
  type ArgumentsHost,
  type CanActivate,
  type ExceptionFilter,
  type ExecutionContext,
} from '@nestjs/common';
import { ApiOperation, DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Resilient, ResilientDefaults } from 'nestjs-breakwater';
import { firstValueFrom, of, throwError, type Observable } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { PLATFORMS, startApp } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { boom, never } from './helpers.js';

describe.each(PLATFORMS)('on %s', (platform) => {
  describe.each([true, false])('with interceptor %s', (interceptor) => {
    it('answers a timeout with 504 and an open circuit with 503, naming nothing internal', async () => {
      @Controller()
      class Secretive {
        @Get()
        @Resilient({ circuitBreaker: { minimumCalls: 1 } })
        hang(): Promise<void> {
          return never();
        }
      }
      const { url, clock, resilience } = await startApp(platform, {
        controllers: [Secretive],
        options: { interceptor },
      });
      const pending = fetch(url);
      await vi.waitUntil(() => resilience.command('Secretive.hang').stats().active === 1, 10_000);
      await clock.advance('1s');
      const [timedOut, refused] = [await pending, await fetch(url)];
      expect([timedOut.status, await timedOut.json()]).toEqual([
        504,
        {
          statusCode: 504,
          error: 'Gateway Timeout',
          message: 'The operation timed out',
          code: 'TIMEOUT',
        },
      ]);
      expect([refused.status, refused.headers.get('retry-after')]).toEqual([
        503,
        interceptor ? '5' : null,
      ]);
      expect(await refused.text()).toMatch(/^(?!.*Secretive).*"code":"CIRCUIT_OPEN"/);
    });

    it("sends a class default's value for a failed write with 503", async () => {
      @Controller()
      @ResilientDefaults({ defaultFallback: () => ({ busy: true }) })
      class Payments {
        @Get() @Resilient() async read() {
          return boom();
        }
        @Post() @HttpCode(202) @Resilient() async create() {
          return boom();
        }
        @Resilient() @Put() replace(): Observable<unknown> {
          return throwError(() => new Error());
        }
        @Patch() @Resilient({ fallback: 'backup' }) async change(): Promise<unknown> {
          return boom();
        }
        @Delete()
        @Resilient({ fallback: () => ({ queued: true }) })
        async remove(): Promise<unknown> {
          return boom();
        }
        @Resilient() async backup(): Promise<unknown> {
          return boom();
        }
      }
      const { url } = await startApp(platform, {
        controllers: [Payments],
        options: { interceptor },
      });
      const replies = [];
      for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']) {
        const response = await fetch(url, { method });
        replies.push([response.status, await response.json()]);
      }
      const busy = { busy: true };
      expect(replies).toEqual([
        [200, busy],
        [503, busy],
        [503, busy],
        [503, busy],
        [200, { queued: true }],
      ]);
    });

    it.each([404, 500])(
      'keeps the headers of an escaped axios %i out of the log',
      async (status) => {
        const stub = await startStub((_, response) =>
          response.writeHead(status).end('internal detail'),
        );
        @Controller()
        class Proxy {
          constructor(private readonly http: HttpService) {}

          @Get()
          @Resilient()
          async read() {
            return firstValueFrom(
              this.http.get(stub.url, { headers: { authorization: 'dummy-token' } }),
            );
          }
        }
        const { url, logs } = await startApp(platform, {
          imports: [HttpModule],
          controllers: [Proxy],
          options: { interceptor },
        });
        const response = await fetch(url);
        expect([response.status, await response.json()]).toEqual([
          502,
          {
            statusCode: 502,
            error: 'Bad Gateway',
            message: 'An upstream service failed',
            code: 'REMOTE_ERROR',
          },
        ]);
        expect(logs.join()).not.toContain('dummy-token');
      },
    );
  });

  it("marks a response that a service's fallback fed, and no other", async () => {
    @Injectable()
    class Products {
      @Resilient({ fallback: () => 'spare' })
      async list(fail: boolean) {
        return fail ? boom() : 'real';
      }
    }
    @Controller()
    class Orders {
      constructor(private readonly products: Products) {}

      @Get()
      @Header('Cache-Control', 'max-age=60')
      list(@Query('fail') fail?: string) {
        return this.products.list(fail !== undefined);
      }
    }
    const { url } = await startApp(platform, { controllers: [Orders], providers: [Products] });
    const responses = await Promise.all([fetch(`${url}?fail`), fetch(url)]);
    expect(responses.map(({ headers }) => headers.get('cache-control'))).toEqual([
      'no-store',
      'max-age=60',
    ]);
  });

  it("lets the user's own filter catch the user's own error", async () => {
    class Declined extends Error {}
    @Catch(Declined)
    class DeclinedFilter implements ExceptionFilter {
      catch(_: Declined, host: ArgumentsHost) {
        host.switchToHttp().getResponse().status(402).send('declined');
      }
    }
    @Controller()
    class Payments {
      @Get()
      @UseFilters(DeclinedFilter)
      @Resilient()
      async pay() {
        throw new Declined();
      }
    }
    const { url } = await startApp(platform, { controllers: [Payments] });
    expect((await fetch(url)).status).toBe(402);
  });

  it('protects the Observable that an async route resolves to', async () => {
    @Controller()
    class Orders {
      @Get()
      @Resilient({ fallback: () => of('spare') })
      async list(@Query('fail') fail?: string) {
        return fail === undefined ? of('first', 'last') : throwError(() => new Error('boom'));
      }
    }
    const { url } = await startApp(platform, { controllers: [Orders] });
    expect([await (await fetch(url)).text(), await (await fetch(`${url}?fail`)).text()]).toEqual([
      'last',
      'spare',
    ]);
  });

  it('tells reads from writes that share a handler or a chain', async () => {
    @Controller()
    @ResilientDefaults({ defaultFallback: () => 'busy' })
    class Api {
      @All('all') @Resilient() async all() {
        return boom();
      }
      @Get('chain') @Resilient({ fallback: 'backup' }) async read() {
        return boom();
      }
      @Post('chain') @Resilient({ fallback: 'backup' }) async write() {
        return boom();
      }
      @Resilient() async backup() {
        return boom();
      }
    }
    const { url } = await startApp(platform, { controllers: [Api] });
    for (const path of ['all', 'chain']) {
      for (const [method, status] of [
        ['GET', 200],
        ['POST', 503],
      ] as const) {
        const response = await fetch(`${url}/${path}`, { method });
        expect([response.status, await response.text()]).toEqual([status, 'busy']);
      }
    }
  });

  it.each([
    [true, 502],
    [false, 500],
  ])(
    "keeps the headers of a guard's failed call out of the log (interceptor %s)",
    async (interceptor, status) => {
      const stub = await startStub((_, response) => response.writeHead(500).end());
      @Injectable()
      class Auth implements CanActivate {
        constructor(private readonly http: HttpService) {}

        @Resilient()
        async canActivate() {
          return !!(await firstValueFrom(
            this.http.get(stub.url, { headers: { authorization: 'dummy-token' } }),
          ));
        }
      }
      @Controller()
      class Orders {
        @Get() @UseGuards(Auth) list() {}
      }
      const { url, logs } = await startApp(platform, {
        imports: [HttpModule],
        controllers: [Orders],
        options: { interceptor },
      });
      expect((await fetch(url)).status).toBe(status);
      expect(logs.join()).not.toContain('dummy-token');
    },
  );

  it('streams server-sent events from a method with no annotation', async () => {
    @Controller()
    class Ticker {
      @Sse()
      @Resilient({
        circuitBreaker: { force: 'open' },
        fallback: () => of({ data: 'a' }, { data: 'b' }),
      })
      ticks() {
        return of({ data: 'real' });
      }
    }
    const { url } = await startApp(platform, { controllers: [Ticker] });
    expect((await (await fetch(url)).text()).match(/data: \w+/g)).toEqual(['data: a', 'data: b']);
  });

  it('leaves routes, guards, names and OpenAPI alike in either decorator order', async () => {
    class Guard implements CanActivate {
      canActivate(context: ExecutionContext) {
        return context.switchToHttp().getRequest().headers['x-pass'] === context.getHandler().name;
      }
    }
    const others = () => [Get(':id'), UseGuards(Guard), ApiOperation({ summary: 'One order' })];
    const observed = [];
    for (const decorators of [others(), [Resilient(), ...others()], [...others(), Resilient()]]) {
      @Controller('orders')
      class Orders {
        @applyDecorators(...decorators)
        async find(@Param('id') id: string) {
          return id;
        }
      }
      const { app, url, resilience } = await startApp(platform, { controllers: [Orders] });
      observed.push({
        allowed: await (await fetch(`${url}/orders/7`, { headers: { 'x-pass': 'find' } })).text(),
        denied: (await fetch(`${url}/orders/7`)).status,
        length: Orders.prototype.find.length,
        paths: SwaggerModule.createDocument(app, new DocumentBuilder().build()).paths,
      });
      expect(resilience.commands().map((command) => command.stats().counts.success)).toEqual(
        decorators.length === 3 ? [] : [1],
      );
    }
    expect(observed[0]).toMatchObject({
      allowed: '7',
      denied: 403,
      paths: { '/orders/{id}': { get: { summary: 'One order' } } },
    });
    expect(observed).toEqual(Array(3).fill(observed[0]));
  });
});
