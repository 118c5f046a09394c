import { Controller, Get, Module, SetMetadata, type ExecutionContext } from '@nestjs/common';
import { APP_GUARD, Reflector } from '@nestjs/core';
import { HealthCheckService, HealthIndicatorService, TerminusModule } from '@nestjs/terminus';
import { ResilienceHealthIndicator } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { PLATFORMS, startApp, startContext } from '../support/app.js';
import { getJson, trip } from './support.js';

describe.each(PLATFORMS)('/health on %s', (platform) => {
  const start = () => startApp(platform, { options: { endpoints: { health: true } } });

  it('stays 200 and names an open circuit, then a half-open one without traffic', async () => {
    const { url, resilience, clock } = await start();
    const read = () => getJson(`${url}/health`);
    expect((await read()).body.details.resilience).toEqual({
      status: 'up',
      open: [],
      halfOpen: [],
    });

    await trip(resilience, { key: 'rates' });
    expect(await read()).toMatchObject({
      status: 200,
      body: { status: 'degraded', details: { resilience: { open: ['rates'], halfOpen: [] } } },
    });

    await clock.advance('5s');
    expect((await read()).body.details.resilience).toEqual({
      status: 'degraded',
      open: [],
      halfOpen: ['rates'],
    });
  });

  it('answers 503 while a critical circuit is open, and recovers without traffic', async () => {
    const { url, resilience, clock } = await start();
    await trip(resilience, { key: 'db', critical: true });
    expect(await getJson(`${url}/health`)).toMatchObject({
      status: 503,
      body: { status: 'error', error: { resilience: { status: 'down', open: ['db'] } } },
    });
    await clock.advance('5s');
    expect((await fetch(`${url}/health`)).status).toBe(200);
  });

  it('takes a path and decorators, under the global prefix and guard', async () => {
    const guard = {
      canActivate: (context: ExecutionContext) =>
        new Reflector().get('public', context.getHandler()) === true,
    };
    const statusWith = async (decorators: MethodDecorator[]) => {
      const { url } = await startApp(
        platform,
        {
          options: {
            endpoints: {
              health: { path: 'ready', decorators },
              guards: [{ canActivate: () => false }],
            },
          },
          providers: [{ provide: APP_GUARD, useValue: guard }],
        },
        (app) => app.setGlobalPrefix('api'),
      );
      return (await fetch(`${url}/api/ready`)).status;
    };
    expect(await statusWith([])).toBe(403);
    expect(await statusWith([SetMetadata('public', true)])).toBe(200);
  });

  it("joins the user's own check in another module", async () => {
    @Controller('status')
    class StatusController {
      constructor(
        private readonly health: HealthCheckService,
        private readonly circuits: ResilienceHealthIndicator,
      ) {}

      @Get()
      check() {
        return this.health.check([() => this.circuits.check('circuits')]);
      }
    }
    @Module({ imports: [TerminusModule], controllers: [StatusController] })
    class StatusModule {}

    const { url, resilience } = await startApp(platform, { imports: [StatusModule] });
    await trip(resilience, { key: 'rates' });
    expect((await getJson(`${url}/status`)).body.info.circuits.open).toEqual(['rates']);
    expect((await fetch(`${url}/health`)).status).toBe(404);
  });
});

describe('ResilienceHealthIndicator', () => {
  it('never reads down for a forced or observe-only circuit', async () => {
    const { app, resilience } = await startContext();
    await trip(resilience, { key: 'forced', critical: true });
    resilience.command('forced').force('open');
    await trip(resilience, {
      key: 'watched',
      critical: true,
      circuitBreaker: { observeOnly: true },
    });
    expect(app.get(ResilienceHealthIndicator).check().resilience).toEqual({
      status: 'degraded',
      open: ['forced', 'watched'],
      halfOpen: [],
    });
  });

  it('counts partitions without naming them', async () => {
    const { app, resilience } = await startContext();
    for (const tenant of ['acme', 'globex']) {
      await trip(resilience, { key: 'hooks', partitionBy: () => tenant });
    }
    await resilience.run({ key: 'hooks', partitionBy: () => 'initech' }, async () => 1);
    expect(app.get(ResilienceHealthIndicator).check().resilience).toEqual({
      status: 'degraded',
      open: ['hooks'],
      halfOpen: [],
      partitions: { hooks: { count: 3, open: 2, halfOpen: 0 } },
    });
  });

  it('reads up where Terminus has no degraded status, as in version 11', async () => {
    const { app, resilience } = await startContext({ imports: [TerminusModule] });
    const indicators = app.get(HealthIndicatorService);
    const session = indicators.check('resilience');
    vi.spyOn(indicators, 'check').mockReturnValue({ up: session.up.bind(session) } as never);
    await trip(resilience, { key: 'rates' });
    expect(app.get(ResilienceHealthIndicator).check().resilience).toEqual({
      status: 'up',
      open: ['rates'],
      halfOpen: [],
    });
  });
});
