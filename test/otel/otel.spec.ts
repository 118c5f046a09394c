import { HttpModule, HttpService } from '@nestjs/axios';
import { Get, Injectable, NotFoundException } from '@nestjs/common';
import { context, metrics, propagation, SpanStatusCode, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import {
  remote,
  Resilient,
  ResilientClient,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { ResilienceOtelModule } from 'nestjs-breakwater/otel';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { concatMap, firstValueFrom, Observable, timer } from 'rxjs';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { fail, runKnownMix, trip, UpstreamDown } from '../monitoring/support.js';
import { startContext } from '../support/app.js';
import { startStub } from '../support/stub.js';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('test');
const imports = [ResilienceOtelModule];

const spansNamed = (name: string) =>
  exporter.getFinishedSpans().filter((span) => span.name === name);
const spanNamed = (name: string) => spansNamed(name).at(-1)!;
const parentOf = (name: string) =>
  exporter
    .getFinishedSpans()
    .find((span) => span.spanContext().spanId === spanNamed(name).parentSpanContext?.spanId)?.name;
const inSpan = <T>(name: string, work: () => Promise<T>) =>
  tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));

beforeEach(() => exporter.reset());

describe('spans', () => {
  it('show the attempts and the outcome, between the caller and the work', async () => {
    const { resilience, clock } = await startContext({ imports });
    const options = { key: 'rates', group: 'bank', retry: { attempts: 3, delay: 10 } };
    const call = inSpan('request', () =>
      resilience.run(options, ({ attempt }) =>
        inSpan(`query ${attempt}`, async () => {
          if (attempt === 1) throw new UpstreamDown();
        }),
      ),
    );
    await clock.advance(100);
    await call;

    const { attributes, events, status } = spanNamed('rates');
    expect(attributes).toEqual({
      'resilience.command': 'rates',
      'resilience.group': 'bank',
      'resilience.outcome': 'success',
      'resilience.attempts': 2,
    });
    expect(events.map((event) => event.attributes!['resilience.attempt'])).toEqual([1, 2]);
    expect(status.code).toBe(SpanStatusCode.UNSET);
    expect(['rates', 'query 1', 'query 2'].map(parentOf)).toEqual(['request', 'rates', 'rates']);
  });

  it('mark a fault that a fallback hid, cover the fallback, and hold no message', async () => {
    const { resilience } = await startContext({ imports });
    const fallback = () => inSpan('fallback', async () => 0);
    await resilience.run({ key: 'rates', fallback }, () =>
      Promise.reject(new UpstreamDown('secret')),
    );
    const { attributes, events, status } = spanNamed('rates');
    expect(attributes).toMatchObject({
      'resilience.outcome': 'failure',
      'resilience.fallback': 'success',
      'error.type': 'UpstreamDown',
    });
    expect(status.code).toBe(SpanStatusCode.ERROR);
    expect(JSON.stringify([attributes, events, status])).not.toContain('secret');
    expect(parentOf('fallback')).toBe('rates');
  });

  it("record a short circuit, and do not count the caller's fault as an error", async () => {
    const { resilience } = await startContext({ imports });
    await trip(resilience, { key: 'rates' });
    await fail(resilience, { key: 'rates' });
    expect(spansNamed('rates')).toHaveLength(21);
    expect(spanNamed('rates').attributes).toMatchObject({
      'resilience.outcome': 'shortCircuited',
      'resilience.attempts': 0,
      'error.type': 'CircuitOpenError',
    });

    await resilience
      .run({ key: 'user' }, () => Promise.reject(new NotFoundException()))
      .catch(() => {});
    expect(spanNamed('user').attributes['resilience.outcome']).toBe('ignored');
    expect(spanNamed('user').status.code).toBe(SpanStatusCode.UNSET);
  });

  it('stay in their own trace through a queue and a timeout', async () => {
    const { resilience, clock } = await startContext({ imports });
    const call = (name: string, ms: number) =>
      inSpan(name, () =>
        resilience.run(
          {
            key: 'rates',
            bulkhead: { maxConcurrent: 1 },
            fallback: () => inSpan(`${name} fallback`, async () => {}),
          },
          ({ signal }) => inSpan(`${name} work`, () => clock.sleep(ms, signal)),
        ),
      );
    const calls = [call('a', 100), call('b', 5000)];
    await clock.advance('2s');
    await Promise.all(calls);
    const traceOf = (name: string) => spanNamed(name).spanContext().traceId;
    expect(['a work', 'b work', 'b fallback'].map(traceOf)).toEqual(['a', 'b', 'b'].map(traceOf));
    expect(traceOf('a')).not.toBe(traceOf('b'));
  });

  it("hand an Observable's values back in the subscriber's context", async () => {
    @Injectable()
    class Rates {
      @Resilient({ key: 'first' })
      first(): Observable<number> {
        return timer(1);
      }

      @Resilient({ key: 'second' })
      second(): Observable<number> {
        return timer(1);
      }
    }
    const rates = (await startContext({ imports, providers: [Rates] })).app.get(Rates);
    await inSpan('request', () =>
      firstValueFrom(rates.first().pipe(concatMap(() => rates.second()))),
    );
    expect(['first', 'second'].map(parentOf)).toEqual(['request', 'request']);
  });

  it('go to the provider that forRoot is given', async () => {
    const own = new InMemorySpanExporter();
    const tracerProvider = new NodeTracerProvider({
      spanProcessors: [new SimpleSpanProcessor(own)],
    });
    const { resilience } = await startContext({
      imports: [ResilienceOtelModule.forRoot({ tracerProvider })],
    });
    await resilience.run({ key: 'rates' }, () => 1);
    expect(own.getFinishedSpans().map(({ name }) => name)).toEqual(['rates']);
    expect(spansNamed('rates')).toEqual([]);
  });
});

describe('requests to a named service', () => {
  @ResilientClient({ name: 'bank' })
  class BankClient {
    @Get('rates')
    rates(): Promise<string> {
      return remote();
    }
  }

  async function start() {
    const stub = await startStub((request, response) =>
      response.setHeader('content-type', 'text/plain').end(request.headers.traceparent),
    );
    return startContext({
      options: { services: { bank: { urls: [stub.url] } } },
      imports: [...imports, HttpModule],
      providers: [BankClient],
    });
  }

  function traceparentOf(name: string) {
    const { traceId, spanId } = spanNamed(name).spanContext();
    return `00-${traceId}-${spanId}-01`;
  }

  it('carry the trace on, from a client and from HttpService', async () => {
    const { app, resilience } = await start();
    expect(await app.get(BankClient).rates()).toBe(traceparentOf('BankClient.rates'));
    const reply = await resilience.run({ key: 'http' }, () =>
      app.get(HttpService).get('http://bank/rates'),
    );
    expect(reply.data).toBe(traceparentOf('http'));
  });

  function instrumentUndici() {
    const instrument = (message: any) => {
      const span = tracer.startSpan('GET');
      propagation.inject(trace.setSpan(context.active(), span), message.request, {
        set: (request, name, value) => request.addHeader(name, value),
      });
      span.end();
    };
    subscribe('undici:request:create', instrument);
    onTestFinished(() => void unsubscribe('undici:request:create', instrument));
  }

  it('carry one traceparent when an instrumentation of undici appends its own', async () => {
    instrumentUndici();
    const { app } = await start();
    expect(await app.get(BankClient).rates()).toBe(traceparentOf('GET'));
    expect(parentOf('GET')).toBe('BankClient.rates');
  });

  it('are the only ones whose headers are changed', async () => {
    instrumentUndici();
    await start();
    const other = await startStub((request, response) => response.end(request.headers.traceparent));
    const reply = await fetch(other.url, { headers: { traceparent: 'own' } });
    expect(await reply.text()).toBe(`own, ${traceparentOf('GET')}`);
  });
});

describe('metrics', () => {
  class Reader extends MetricReader {
    protected async onForceFlush() {}
    protected async onShutdown() {}

    async points(name: string) {
      const { resourceMetrics } = await this.collect();
      const all = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
      return (all.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? []) as any[];
    }
  }

  it('agree with a known mix of outcomes', async () => {
    const reader = new Reader();
    metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
    onTestFinished(() => metrics.disable());
    const { resilience, clock } = await startContext({ imports });
    const { counts, latency } = await runKnownMix(resilience, clock);

    const calls = await reader.points('resilience.calls');
    expect(
      Object.fromEntries(calls.map(({ attributes, value }) => [attributes.outcome, value])),
    ).toEqual(counts);
    expect(await reader.points('resilience.bulkhead.limit')).toMatchObject([
      { attributes: { group: 'bank' }, value: 102 },
    ]);
    expect(await reader.points('resilience.call.duration')).toMatchObject([
      {
        attributes: { command: 'rates' },
        value: { count: 109, sum: expect.closeTo(latency.sum / 1000) },
      },
    ]);
  });

  async function start(options?: ResilienceModuleOptions) {
    const reader = new Reader();
    const meterProvider = new MeterProvider({ readers: [reader] });
    const imports = [ResilienceOtelModule.forRoot({ meterProvider }), HttpModule];
    return { reader, ...(await startContext({ options, imports })) };
  }

  it("count the calls of 500 commands within the SDK's limit on series", async () => {
    const { reader, resilience } = await start();
    const keys = Array.from({ length: 500 }, (_, index) => `command ${index}`);
    for (const key of keys) await resilience.run({ key }, () => 1);
    const calls = await reader.points('resilience.calls');
    expect(calls.map(({ attributes, value }) => [attributes.command, value])).toEqual(
      keys.map((key) => [key, 1]),
    );
  });

  it('stop showing an instance as ejected once discovery has dropped it', async () => {
    const good = await startStub((_, response) => response.end());
    const bad = await startStub((_, response) => response.writeHead(503).end());
    let urls = [good.url, bad.url];
    const session = {
      refreshInterval: 1000,
      lookup: async () => urls,
      announce() {},
      async withdraw() {},
      async close() {},
    };
    const { app, reader, clock } = await start({
      services: { bank: {} },
      discovery: { open: () => session },
    });
    const ejected = async () =>
      (await reader.points('resilience.instance.ejected'))
        .filter(({ value }) => value > 0)
        .map(({ attributes }) => attributes.url);
    for (let call = 0; call < 30; call++) {
      await firstValueFrom(app.get(HttpService).get('http://bank/rates')).catch(() => {});
    }
    expect(await ejected()).toEqual([bad.url]);
    urls = [good.url];
    await clock.advance('2s');
    expect(await ejected()).toEqual([]);
  });

  it("reach the SDK's last export after the app has closed, and then let the app go", async () => {
    const { app, reader, resilience } = await start();
    await fail(resilience, { key: 'rates' }, 3);
    await app.close();
    const counts = async () => (await reader.points('resilience.calls')).map(({ value }) => value);
    expect(await counts()).toContain(3);
    await fail(resilience, { key: 'rates' });
    expect(await counts()).not.toContain(4);
  });
});
