import { NestFactory } from '@nestjs/core';
import { Module } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ExpressAdapter } from '@nestjs/platform-express';
import { ResilienceModule, ResilienceService } from 'nestjs-breakwater';
import { once } from 'node:events';
import { get, type IncomingMessage, type ServerResponse } from 'node:http';
import { PassThrough } from 'node:stream';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { FleetView } from '../../lib/monitoring/snapshot/fleet-view.js';
import { Snapshots } from '../../lib/monitoring/snapshot/snapshots.js';
import { PLATFORMS, startApp, startContext } from '../support/app.js';
import { expectWithin5Percent, joinFleet, runKnownMix, trip, watchStream } from './support.js';

const options = { endpoints: { stream: true } };
const PERCENTILES = ['0', '25', '50', '75', '90', '95', '99', '100', '99.5'];

async function addCommands(resilience: ResilienceService, count: number) {
  for (let index = 0; index < count; index++) await resilience.run({ key: `c${index}` }, () => 1);
}

/** A viewer that connects and never reads. */
async function stalledViewer(url: string) {
  const request = get(url, { agent: false }).on('error', () => {});
  onTestFinished(() => void request.destroy());
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  return response.on('error', () => {});
}

describe.each(PLATFORMS)('/hystrix.stream on %s', (platform) => {
  it('reports a known mix of outcomes, field for field', async () => {
    const { url, resilience, clock } = await startApp(platform, { options }, (app) =>
      app.enableCors(),
    );
    const { latency } = await runKnownMix(resilience, clock);
    const { response, nextRound } = await watchStream(`${url}/hystrix.stream?delay=100`, 2);
    const [command, pool] = await nextRound();

    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'text/event-stream;charset=UTF-8',
      'cache-control': 'no-cache, no-store, max-age=0, must-revalidate',
      pragma: 'no-cache',
      'access-control-allow-origin': '*',
    });
    expect(command).toEqual({
      type: 'HystrixCommand',
      name: 'rates',
      group: 'bank',
      currentTime: clock.wallTime(),
      isCircuitBreakerOpen: false,
      errorPercentage: 9,
      errorCount: 11,
      requestCount: 111,
      rollingCountBadRequests: 4,
      rollingCountCollapsedRequests: 0,
      rollingCountEmit: 0,
      rollingCountExceptionsThrown: 4,
      rollingCountFailure: 3,
      rollingCountFallbackEmit: 0,
      rollingCountFallbackFailure: 0,
      rollingCountFallbackMissing: 0,
      rollingCountFallbackRejection: 0,
      rollingCountFallbackSuccess: 16,
      rollingCountResponsesFromCache: 0,
      rollingCountSemaphoreRejected: 0,
      rollingCountShortCircuited: 5,
      rollingCountSuccess: 100,
      rollingCountThreadPoolRejected: 6,
      rollingCountTimeout: 2,
      currentConcurrentExecutionCount: 0,
      rollingMaxConcurrentExecutionCount: 102,
      latencyExecute_mean: 50,
      latencyExecute: expect.objectContaining({ 0: 0, 100: 200 }),
      latencyTotal_mean: 50,
      latencyTotal: command.latencyExecute,
      propertyValue_circuitBreakerRequestVolumeThreshold: 20,
      propertyValue_circuitBreakerSleepWindowInMilliseconds: 5000,
      propertyValue_circuitBreakerErrorThresholdPercentage: 50,
      propertyValue_circuitBreakerForceOpen: false,
      propertyValue_circuitBreakerForceClosed: false,
      propertyValue_circuitBreakerEnabled: true,
      propertyValue_executionIsolationStrategy: 'THREAD',
      propertyValue_executionIsolationThreadTimeoutInMilliseconds: 200,
      propertyValue_executionTimeoutInMilliseconds: 200,
      propertyValue_executionIsolationThreadInterruptOnTimeout: true,
      propertyValue_executionIsolationThreadPoolKeyOverride: null,
      propertyValue_executionIsolationSemaphoreMaxConcurrentRequests: 102,
      propertyValue_fallbackIsolationSemaphoreMaxConcurrentRequests: 2 ** 31 - 1,
      propertyValue_metricsRollingStatisticalWindowInMilliseconds: 10_000,
      propertyValue_requestCacheEnabled: false,
      propertyValue_requestLogEnabled: false,
      reportingHosts: 1,
      threadPool: 'bank',
    });
    expect(Object.keys(command.latencyExecute)).toEqual(PERCENTILES);
    expectWithin5Percent(command.latencyExecute['50'], latency.p50);
    expectWithin5Percent(command.latencyExecute['90'], latency.p90);
    expectWithin5Percent(command.latencyExecute['99'], latency.p99);
    expect(pool).toEqual({
      type: 'HystrixThreadPool',
      name: 'bank',
      currentTime: clock.wallTime(),
      currentActiveCount: 0,
      currentCompletedTaskCount: 109,
      currentCorePoolSize: 102,
      currentLargestPoolSize: 102,
      currentMaximumPoolSize: 102,
      currentPoolSize: 102,
      currentQueueSize: 0,
      currentTaskCount: 109,
      rollingCountThreadsExecuted: 109,
      rollingMaxActiveThreads: 102,
      rollingCountCommandRejections: 6,
      propertyValue_queueSizeRejectionThreshold: 0,
      propertyValue_metricsRollingStatisticalWindowInMilliseconds: 10_000,
      reportingHosts: 1,
    });
  });

  it('gives a steady rate, whenever in a bucket it is read', async () => {
    const { url, resilience, clock } = await startApp(platform, { options });
    const callFor = async (ticks: number) => {
      for (let tick = 0; tick < ticks; tick++) {
        await resilience.run({ key: 'rates' }, () => 1);
        await clock.advance(100);
      }
    };
    await callFor(123);
    const { nextRound } = await watchStream(`${url}/hystrix.stream`, 2);
    for (let round = 0; round < 4; round++) {
      const [command, pool] = await nextRound();
      expect(command).toMatchObject({
        requestCount: 100,
        propertyValue_metricsRollingStatisticalWindowInMilliseconds: 10_000,
      });
      expect(pool.rollingCountThreadsExecuted).toBe(100);
      await callFor(5);
    }
  });

  it('serves all viewers from one snapshot, and keeps no timer once they leave', async () => {
    const { app, url, resilience, clock } = await startApp(platform, { options });
    await trip(resilience, { key: 'rates' });
    await clock.advance('2s');
    const take = vi.spyOn(app.get(Snapshots), 'take');
    const viewers = [];
    for (let count = 0; count < 6; count++)
      viewers.push(await watchStream(`${url}/hystrix.stream`, 2));
    await clock.advance(500);
    for (const { nextRound, leave } of viewers) {
      const [[first], [second]] = [await nextRound(), await nextRound()];
      expect(second.currentTime - first.currentTime).toBe(500);
      expect(second.isCircuitBreakerOpen).toBe(true);
      leave();
    }
    expect(take).toHaveBeenCalledTimes(2);
    await expect.poll(() => clock.pendingTimers).toBe(0);
  });

  it('keeps nothing for a HEAD request, or a viewer that left while a guard was at work', async () => {
    let guarded = 0;
    const slowGuard = {
      canActivate: async (context: any) => {
        const { socket, method } = context.switchToHttp().getRequest();
        guarded++;
        if (method === 'GET') await once(socket, 'close');
        guarded++;
        return true;
      },
    };
    const { url, clock } = await startApp(platform, {
      options: { endpoints: { stream: true, guards: [slowGuard] } },
    });
    const request = get(`${url}/hystrix.stream`, { agent: false }).on('error', () => {});
    await expect.poll(() => guarded).toBe(1);
    request.destroy();
    await expect.poll(() => guarded).toBe(2);
    expect((await fetch(`${url}/hystrix.stream`, { method: 'HEAD' })).status).toBe(200);
    expect(clock.pendingTimers).toBe(0);
  });

  it('buffers at most one round for a viewer that does not read', async () => {
    const { app, url, resilience, clock } = await startApp(platform, { options });
    await addCommands(resilience, 200);
    let served!: ServerResponse;
    app
      .getHttpServer()
      .on('request', (_: unknown, response: ServerResponse) => (served = response));
    await stalledViewer(`${url}/hystrix.stream`);
    await clock.advance('60s');
    expect(served.writableNeedDrain).toBe(true);
    expect(served.writableLength).toBeLessThan(200 * 3000);
  });

  it('ends for every viewer at shutdown, and does not hold it up', async () => {
    @Module({ imports: [ResilienceModule.forRoot(options)] })
    class AppModule {}
    const adapter = platform === 'express' ? new ExpressAdapter() : new FastifyAdapter();
    const app = await NestFactory.create(AppModule, adapter, { logger: false });
    // Like the compression middleware, whose `end` goes to its own stream and returns that.
    app.getHttpServer().prependListener('request', (_: unknown, response: ServerResponse) => {
      response.end = () => new PassThrough().end() as never;
    });
    await app.listen(0, '127.0.0.1');
    const url = await app.getUrl();
    await addCommands(app.get(ResilienceService), 3000);
    let served!: ServerResponse;
    app
      .getHttpServer()
      .once('request', (_: unknown, response: ServerResponse) => (served = response));
    await stalledViewer(`${url}/hystrix.stream`);
    await expect.poll(() => served.writableNeedDrain, { timeout: 20_000 }).toBe(true);
    const reading = (await stalledViewer(`${url}/turbine.stream`)).resume();
    const ended = new Promise((resolve) => reading.once('close', resolve));

    await app.close();
    await ended;
    expect(app.getHttpServer().listening).toBe(false);
  });
});

describe('the Hystrix streams', () => {
  it('answer the viewer past the hundredth with 503', async () => {
    const { url } = await startApp('express', { options });
    for (let count = 0; count < 100; count++) await stalledViewer(`${url}/hystrix.stream`);
    expect((await fetch(`${url}/hystrix.stream`)).status).toBe(503);
  });

  it('keep markup and line breaks in a name from their readers', async () => {
    const { url, resilience } = await startApp('express', { options });
    await resilience.run({ key: '<b id="x">\n\ndata: é' }, () => 1);
    const [command, pool] = await (await watchStream(`${url}/hystrix.stream`, 2)).nextRound();
    expect(command.name).toBe('%3Cb id=%22x%22%3E\n\ndata: é');
    expect(pool.name).toBe(command.name);
  });

  it('merge the fleet at /turbine.stream, as the Hystrix Dashboard expects of Turbine', async () => {
    const own = await startApp('express', { options: { endpoints: { stream: 'ops/feed' } } });
    const other = await startContext();
    joinFleet(own.app, { 'pod-b': other.app });
    const sleep = async ({ resilience, clock }: typeof other, calls: number, ms: number) => {
      for (let call = 0; call < calls; call++)
        void resilience.run({ key: 'rates' }, () => clock.sleep(ms));
      await clock.advance(ms);
    };
    await sleep(own as never, 95, 10);
    await sleep(other, 5, 800);

    const [alone] = await (await watchStream(`${own.url}/ops/feed`, 2)).nextRound();
    expect(alone).toMatchObject({ reportingHosts: 1, requestCount: 95 });
    expect(own.app.get(FleetView).watched).toBe(false);

    other.resilience.command('rates').force('open');
    const { nextRound } = await watchStream(`${own.url}/ops/turbine.stream`, 2);
    const [command, pool] = await nextRound();
    expect(own.app.get(FleetView).watched).toBe(true);
    expect(command).toMatchObject({
      reportingHosts: 2,
      requestCount: 100,
      isCircuitBreakerOpen: 'true:1,false:1',
      propertyValue_metricsRollingStatisticalWindowInMilliseconds: 10_000,
    });
    // Averaging each replica's percentiles would give 405 for both.
    expectWithin5Percent(command.latencyExecute['90'] / 2, 10);
    expectWithin5Percent(command.latencyExecute['99'] / 2, 800);
    expect(pool).toMatchObject({
      currentPoolSize: 512,
      rollingCountThreadsExecuted: 100,
      propertyValue_metricsRollingStatisticalWindowInMilliseconds: 20_000,
    });

    own.resilience.command('rates').force('open');
    await own.clock.advance(500);
    expect((await nextRound())[0].isCircuitBreakerOpen).toBe(2);
  });
});
