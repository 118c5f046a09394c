import {
  BadRequestException,
  Injectable,
  Module,
  VersioningType,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Test } from '@nestjs/testing';
import { ResilienceModule } from 'nestjs-breakwater';
import { map } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { PLATFORMS, startApp, startContext } from '../support/app.js';
import { allow } from './support.js';

const ALL = { health: true, metrics: true, stream: true, dashboard: true, admin: true };
const GUARDED = [
  'metrics',
  'hystrix.stream',
  'turbine.stream',
  'resilience',
  'resilience/overview',
  'resilience/command?key=rates',
  'resilience/admin/reset',
];

async function statusesAt(base: string, paths: string[], headers = {}) {
  const statuses = paths.map(async (path) => {
    const response = await fetch(`${base}/${path}`, {
      headers: { 'content-type': 'application/json', ...headers },
      ...(path.endsWith('reset') && { method: 'POST', body: '{"key":"rates"}' }),
    });
    await response.body?.cancel();
    return response.status;
  });
  return [...new Set(await Promise.all(statuses))];
}

describe.each(PLATFORMS)('the endpoints on %s', (platform) => {
  it('are not mounted by default', async () => {
    const { url } = await startApp(platform);
    expect(await statusesAt(url, ['health', ...GUARDED])).toEqual([404]);
  });

  it('all refuse a caller that the guards refuse, except for health', async () => {
    @Injectable()
    class Tokens {
      readonly valid = 'Bearer on-call';
    }
    @Module({ providers: [Tokens], exports: [Tokens] })
    class AuthModule {}
    @Injectable()
    class TokenGuard implements CanActivate {
      constructor(private readonly tokens: Tokens) {}

      canActivate(context: ExecutionContext) {
        return context.switchToHttp().getRequest().headers.authorization === this.tokens.valid;
      }
    }
    const { url, resilience } = await startApp(
      platform,
      { options: { endpoints: { ...ALL, guards: [TokenGuard], imports: [AuthModule] } } },
      (app) => app.setGlobalPrefix('api'),
    );
    await resilience.run({ key: 'rates' }, () => 1);

    expect(await statusesAt(`${url}/api`, GUARDED)).toEqual([403]);
    expect(await statusesAt(`${url}/api`, GUARDED, { authorization: 'Bearer on-call' })).toEqual([
      200,
    ]);
    expect(await statusesAt(`${url}/api`, ['health'])).toEqual([200]);
    expect(await statusesAt(url, ['health', ...GUARDED])).toEqual([404]);
  });

  it("stand behind the app's global guards", async () => {
    const { url } = await startApp(
      platform,
      { options: { endpoints: { ...ALL, guards: [allow] } } },
      (app) => app.useGlobalGuards({ canActivate: () => false }),
    );
    expect(await statusesAt(url, ['health', ...GUARDED])).toEqual([403]);
  });

  it.each([
    { type: VersioningType.URI },
    { type: VersioningType.HEADER, header: 'x-version' },
  ] as const)("stay where they are under the app's versioning: %j", async (versioning) => {
    const { url, resilience } = await startApp(
      platform,
      { options: { endpoints: { ...ALL, guards: [allow] } } },
      (app) => app.enableVersioning({ ...versioning, defaultVersion: '1' }),
    );
    await resilience.run({ key: 'rates' }, () => 1);
    expect(await statusesAt(url, ['health', ...GUARDED])).toEqual([200]);
  });

  it('work under a pipe that refuses input for which it has no schema', async () => {
    const transform = () => Promise.reject(new BadRequestException());
    const { url, resilience } = await startApp(
      platform,
      { options: { endpoints: { ...ALL, guards: [allow] } } },
      (app) => app.useGlobalPipes({ transform }),
    );
    await resilience.run({ key: 'rates' }, () => 1);
    expect(await statusesAt(url, GUARDED)).toEqual([200]);
  });

  it("keep their formats under an interceptor that wraps the app's replies", async () => {
    const endpoints = { metrics: '/ops/prom/', dashboard: 'ops', admin: true, guards: [allow] };
    const { url } = await startApp(platform, { options: { endpoints } }, (app) =>
      app.useGlobalInterceptors({
        intercept: (_, next) => next.handle().pipe(map((data) => ({ data }))),
      }),
    );
    const text = async (path: string) => (await fetch(`${url}/${path}`)).text();
    expect(await text('ops/prom')).toMatch(/^# HELP /);
    expect(await text('ops')).toMatch(/^<!doctype html>/);
    expect(JSON.parse(await text('ops/overview'))).toMatchObject({
      admin: './admin',
      commands: [],
    });
  });
});

describe('the endpoints option', () => {
  it.each([
    [{ admin: true }, 'admin needs guards'],
    [{ admin: true, guards: [] }, 'admin needs guards'],
    [{ dashbord: true }, 'dashboard'],
    [{ guards: [undefined] }, 'guards.0 must be a guard or its class'],
    [{ health: '' }, 'health must be a string that is not empty'],
    [{ health: { decorators: () => {} } }, 'health.decorators must be a list'],
    [{ health: 'status', metrics: '/status' }, 'health and metrics are both at /status'],
    [{ stream: 'turbine.stream' }, 'stream cannot be named turbine.stream'],
    [true, 'must be an object'],
  ])('stops the boot for %j', async (endpoints, cause) => {
    await expect(startContext({ options: { endpoints: endpoints as never } })).rejects.toThrow(
      cause,
    );
  });

  it('reads "false" from an environment variable as off, not as a path', async () => {
    const { url } = await startApp('express', {
      options: { endpoints: { dashboard: 'false', health: 'true' } },
    });
    expect(await statusesAt(url, ['false', 'true', 'resilience'])).toEqual([404]);
    expect(await statusesAt(url, ['health'])).toEqual([200]);
  });

  it("adds only health to the app's OpenAPI document", async () => {
    const { app } = await startApp('express', {
      options: { endpoints: { ...ALL, guards: [allow] } },
    });
    const { paths } = SwaggerModule.createDocument(app, new DocumentBuilder().build());
    expect(Object.keys(paths)).toEqual(['/health']);
  });

  it('stands beside the factory of forRootAsync', async () => {
    const root = ResilienceModule.forRootAsync({
      endpoints: { health: true, metrics: true },
      useFactory: () => ({}),
    });
    const module = await Test.createTestingModule({ imports: [root] }).compile();
    const app = module.createNestApplication({ logger: false });
    onTestFinished(() => app.close());
    await app.listen(0, '127.0.0.1');
    expect(await statusesAt(await app.getUrl(), ['health', 'metrics'])).toEqual([200]);
  });
});
