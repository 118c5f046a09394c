// A request's priority is found before the platform has routed it, from Nest's metadata.
import {
  All,
  Controller,
  Get,
  Module,
  Post,
  Version,
  VersioningType,
  type INestApplication,
} from '@nestjs/common';
import { RouterModule } from '@nestjs/core';
import { Priority, type ShedOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { startShop } from '../inbound/support.js';
import { PLATFORMS, type AppSpec } from '../support/app.js';

describe.each(PLATFORMS)('on %s', (platform) => {
  async function start(spec: AppSpec, prepare?: (app: INestApplication) => unknown) {
    const { resilience, statuses, logs } = await startShop(platform, spec, prepare);
    const priorityOf = async (...request: string[]) => {
      const before: Record<string, number> = resilience.inboundStats().served;
      const [status] = await statuses([request]);
      const after = Object.entries(resilience.inboundStats().served);
      return status! < 400 ? after.find(([name, count]) => count > before[name]!)?.[0] : status;
    };
    return { priorityOf, logs };
  }

  it("takes a method's priority before its class's, by method and path", async () => {
    @Controller('orders')
    @Priority('high')
    class Orders {
      @Get('new') @Priority('normal') latest() {}
      @Get(':id') one() {}
      @Post(':id') @Priority('critical') pay() {}
      @All(['a/b', 'a/c']) @Priority('low') any() {}
    }
    const { priorityOf } = await start({ controllers: [Orders] });
    expect(await priorityOf('GET /orders/new')).toBe('normal');
    expect(await priorityOf('GET /orders/7?a=/b')).toBe('high');
    expect(await priorityOf('HEAD /orders/7')).toBe('high');
    expect(await priorityOf('POST /orders/7')).toBe('critical');
    expect(await priorityOf('PUT /orders/a/c')).toBe('low');
  });

  it('agrees with the platform on which of two routes wins', async () => {
    let ran = '';
    @Controller()
    class Files {
      @Get(':name') @Priority('low') any() {
        ran = 'low';
      }
      @Get('index') @Priority('high') index() {
        ran = 'high';
      }
    }
    const { priorityOf } = await start({ controllers: [Files] });
    for (const path of ['/index', '/INDEX', '/other'])
      expect(await priorityOf(`GET ${path}`)).toBe(ran);
  });

  it('follows a global prefix, a module path, a URI version and a wildcard', async () => {
    @Controller({ path: 'pay', version: '2' })
    class Payments {
      @Get('*') @Priority('critical') pay() {}
    }
    @Module({ controllers: [Payments] })
    class Billing {}
    const { priorityOf } = await start(
      { imports: [Billing, RouterModule.register([{ path: 'billing', module: Billing }])] },
      (app) => app.setGlobalPrefix('api').enableVersioning(),
    );
    expect(await priorityOf('GET /api/v2/billing/pay/a/b')).toBe('critical');
  });

  it.each([
    [{ type: VersioningType.HEADER, header: 'X-Version' }, 'x-version: '],
    [{ type: VersioningType.MEDIA_TYPE, key: 'v=' }, 'accept: application/json;v='],
    [{ type: VersioningType.CUSTOM, extractor: (request: any) => request.headers.v }, 'v: '],
  ] as const)('tells versions apart by %o', async (versioning, header) => {
    @Controller()
    class Payments {
      @Get() @Version('1') @Priority('low') old() {}
      @Get() @Version('2') @Priority('critical') current() {}
    }
    const { priorityOf } = await start({ controllers: [Payments] }, (app) =>
      app.enableVersioning(versioning),
    );
    expect(await priorityOf('GET /', `${header}1`)).toBe('low');
    expect(await priorityOf('GET /', `${header}2`)).toBe('critical');
  });

  // Fastify cannot give one path to two hosts.
  it.skipIf(platform === 'fastify')('tells hosts apart', async () => {
    @Controller({ host: ':tenant.admin.test' })
    class Admin {
      @Get() @Priority('high') get() {}
    }
    @Controller()
    class Public {
      @Get() get() {}
    }
    const { priorityOf } = await start({ controllers: [Admin, Public] });
    expect(await priorityOf('GET /', 'host: a.admin.test:80')).toBe('high');
    expect(await priorityOf('GET /')).toBe('normal');
  });

  describe('beside @Priority', () => {
    @Controller()
    class Reports {
      @Get() @Priority('low') get() {}
    }
    const withShed = (shed: ShedOptions) =>
      start({ controllers: [Reports], options: { inbound: { shed } } });

    it.each([
      [false, 'critical', 'low'],
      [true, 'critical', 'critical'],
      [true, 'urgent', 'low'],
    ])('with trustHeader %s, a header of %s gives %s', async (trustHeader, sent, expected) => {
      const { priorityOf } = await withShed({ trustHeader });
      expect(await priorityOf('GET /', `x-request-priority: ${sent}`)).toBe(expected);
    });

    it('lets priorityOf outrank both, and survives its mistakes', async () => {
      const { priorityOf, logs } = await withShed({
        trustHeader: true,
        priorityOf: ({ headers }) => JSON.parse(String(headers['x-plan'])),
      });
      expect(await priorityOf('GET /', 'x-plan: "high"', 'x-request-priority: critical')).toBe(
        'high',
      );
      expect(await priorityOf('GET /', 'x-plan: null')).toBe('low');
      expect(await priorityOf('GET /', 'x-plan: "gold"')).toBe('low');
      expect(await priorityOf('GET /', 'x-plan: {')).toBe('low');
      expect(logs.filter((line) => line.includes('priorityOf was ignored'))).toHaveLength(1);
    });
  });
});
