// Plain routes pass no interceptor. Hooks on the platform and in Nest's router do its work.
import {
  Body,
  Catch,
  Controller,
  Get,
  Injectable,
  Module,
  Post,
  Req,
  Sse,
  UseGuards,
  UseInterceptors,
  type ArgumentsHost,
  type CallHandler,
  type MiddlewareConsumer,
} from '@nestjs/common';
import { APP_INTERCEPTOR, NestFactory } from '@nestjs/core';
import axios from 'axios';
import { Priority, RemoteCallError, ResilienceInterceptor, Resilient } from 'nestjs-breakwater';
import { AsyncResource } from 'node:async_hooks';
import { of, tap } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ADAPTERS, PLATFORMS, startApp } from '../support/app.js';

@Injectable()
class Users {
  runs = 0;

  @Resilient({ cache: { scope: 'request' } })
  async current() {
    return ++this.runs;
  }

  @Resilient({ circuitBreaker: { force: 'open' }, fallback: () => true })
  async mayEnter() {
    return false;
  }
}

@Injectable()
class Auth {
  constructor(private readonly users: Users) {}

  async canActivate() {
    await this.users.current();
    return this.users.mayEnter();
  }
}

@Injectable()
class Session {
  constructor(private readonly users: Users) {}

  async use(_request: unknown, _response: unknown, next: () => void) {
    await this.users.current();
    next();
  }
}

@Controller()
class Profile {
  constructor(private readonly users: Users) {}

  @Post() @UseGuards(Auth) async save(@Body() body: { text: string }) {
    return { user: await this.users.current(), length: body.text.length };
  }
  @Get() async read() {
    return [await this.users.current(), await this.users.current()];
  }
  @Sse('events') events() {
    return of({ data: 'one' });
  }
}

@Controller()
class Closed {
  @Get() @Resilient({ circuitBreaker: { force: 'open' } }) async get() {}
}

const profile = { controllers: [Profile], providers: [Users] };

describe.each(PLATFORMS)('on %s', (platform) => {
  it('keeps middleware, guards and the handler in one scope, across a body', async () => {
    @Module(profile)
    class App {
      configure(consumer: MiddlewareConsumer) {
        consumer.apply(Session).forRoutes(Profile);
      }
    }
    const { url } = await startApp(platform, { imports: [App] });
    const save = () =>
      fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ text: 'x'.repeat(90_000) }),
      });
    const first = await save();
    expect(await first.json()).toEqual({ user: 1, length: 90_000 });
    expect(first.headers.get('cache-control')).toBe('no-store');
    expect(await (await save()).json()).toMatchObject({ user: 2 });
  });

  it("gives a handler its own scope after middleware that goes on in another request's", async () => {
    // Like a session store that answers from a pooled connection.
    const waiting: (() => void)[] = [];
    let connection: AsyncResource;
    const store = (_request: unknown, _response: unknown, next: () => void) => {
      connection ??= new AsyncResource('connection');
      if (waiting.push(next) === 2) connection.runInAsyncScope(() => waiting.forEach((go) => go()));
    };
    const { url } = await startApp(platform, profile, (app) =>
      platform === 'fastify'
        ? app.getHttpAdapter().getInstance().addHook('onRequest', store)
        : app.use(store),
    );
    const replies = await Promise.all([1, 2].map(async () => (await fetch(url)).text()));
    expect(replies.toSorted()).toEqual(['[1,1]', '[2,2]']);
  });

  it('runs the interceptor for an event stream, and not for a plain route', async () => {
    const intercept = vi.spyOn(ResilienceInterceptor.prototype, 'intercept');
    onTestFinished(() => intercept.mockRestore());
    const { url } = await startApp(platform, profile);
    await fetch(url);
    expect(intercept).not.toHaveBeenCalled();
    await (await fetch(`${url}/events`)).text();
    expect(intercept).toHaveBeenCalledOnce();
  });

  it("sends Retry-After when the app's own filter answers", async () => {
    @Catch()
    class OwnFilter {
      catch(_: unknown, host: ArgumentsHost) {
        host.switchToHttp().getResponse().status(418).send();
      }
    }
    const { url } = await startApp(platform, { controllers: [Closed] }, (app) =>
      app.useGlobalFilters(new OwnFilter()),
    );
    const { status, headers } = await fetch(url);
    expect({ status, retryAfter: headers.get('retry-after') }).toEqual({
      status: 418,
      retryAfter: '5',
    });
  });

  it("hides an axios error's headers from the app's own global interceptor", async () => {
    const seen: unknown[] = [];
    const logging = {
      intercept: (_: unknown, next: CallHandler) =>
        next.handle().pipe(tap({ error: (error) => seen.push(error) })),
    };
    @Controller()
    class Relay {
      @Get() @Resilient() async get() {
        await axios.get(`${url}/missing`, { headers: { authorization: 'secret' }, proxy: false });
      }
    }
    const { url } = await startApp(platform, {
      controllers: [Relay],
      providers: [{ provide: APP_INTERCEPTOR, useValue: logging }],
    });
    expect((await fetch(url)).status).toBe(502);
    expect(seen).toEqual([expect.any(RemoteCallError)]);
  });

  it('leaves alone another app in the same process', async () => {
    const { app: protectedApp } = await startApp(platform, { controllers: [Closed] });
    const seen: unknown[] = [];
    const refusal = await protectedApp
      .get(Closed)
      .get()
      .catch((error: unknown) => error);
    @Controller()
    @UseInterceptors({
      intercept: (_: unknown, next: CallHandler) =>
        next.handle().pipe(tap({ error: (error) => seen.push(error) })),
    })
    class Plain {
      @Get() get() {
        throw refusal;
      }
    }
    @Module({ controllers: [Plain] })
    class Other {}
    const options = { logger: false as const, forceCloseConnections: true };
    const other = await NestFactory.create(Other, ADAPTERS[platform](), options);
    await other.listen(0, '127.0.0.1');
    onTestFinished(() => other.close());
    const { status, headers } = await fetch(await other.getUrl());
    expect([status, headers.get('retry-after'), seen]).toEqual([503, null, [refusal]]);
  });

  it('still takes the interceptor by hand with interceptor: false', async () => {
    @Controller()
    @UseInterceptors(ResilienceInterceptor)
    class ByHand extends Closed {}
    const options = { interceptor: false };
    const { url } = await startApp(platform, { controllers: [ByHand], options });
    expect((await fetch(url)).headers.get('retry-after')).toBe('5');
  });

  it("orders a bulkhead's queue by priority without shed", async () => {
    const order: string[] = [];
    let release = () => {};
    @Controller()
    class Jobs {
      @Get('first') first() {
        return this.run(() => new Promise<void>((resolve) => (release = resolve)));
      }
      @Get('low') @Priority('low') low(@Req() { url }: { url: string }) {
        return this.run(() => order.push(url));
      }
      @Get('high') @Priority('high') high(@Req() request: { url: string }) {
        return this.low(request);
      }
      @Resilient({ bulkhead: { maxConcurrent: 1, maxQueue: 5 } })
      async run(job: () => unknown) {
        await job();
      }
    }
    const { url, resilience } = await startApp(platform, { controllers: [Jobs] });
    const replies = [];
    for (const path of ['first', 'low', 'high']) {
      replies.push(fetch(`${url}/${path}`));
      await vi.waitUntil(() => {
        const { active, queued } = resilience.command('Jobs.run').stats();
        return active + queued === replies.length;
      }, 10_000);
    }
    release();
    await Promise.all(replies);
    expect(order).toEqual(['/high', '/low']);
  });
});

it.each(PLATFORMS.filter((platform) => platform !== 'express'))(
  'opens the scope for inject() on %s',
  async (platform) => {
    const { app } = await startApp(platform, profile);
    expect((await (app as any).inject({ url: '/' })).json()).toEqual([1, 1]);
  },
);
