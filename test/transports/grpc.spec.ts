import { Metadata, status } from '@grpc/grpc-js';
import { Controller } from '@nestjs/common';
import {
  ClientProxyFactory,
  GrpcMethod,
  GrpcStreamMethod,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import {
  BulkheadFullError,
  currentCall,
  NoInstanceError,
  RateLimitedError,
  Resilient,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import { fileURLToPath } from 'node:url';
import { concatMap, defer, firstValueFrom, of, type Observable } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { startApp } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import { startStub } from '../support/stub.js';
import { errorsIn, never, TOKEN, Upstream } from './upstream.js';

interface Order {
  action: string;
  argument?: string;
}

@Controller()
class Probe {
  signal: AbortSignal | undefined;

  constructor(private readonly upstream: Upstream) {}

  @GrpcMethod('Probe')
  async run({ action, argument = '' }: Order) {
    const actions: Record<string, () => unknown> = {
      refused: () => this.upstream.refused(),
      slow: () => this.upstream.slow(),
      token: () => this.upstream.withToken(argument),
      twice: () => this.upstream.twice(),
      full: () => Promise.reject(new BulkheadFullError('Probe.secret')),
      limited: () => Promise.reject(new RateLimitedError('Probe.secret', 1)),
      nowhere: () => Promise.reject(new NoInstanceError('Probe.secret', 'secret')),
      status: () => Promise.reject(new RpcException({ code: Number(argument), message: 'no' })),
      remaining: () => this.remaining(),
      hang: () => this.hang(),
    };
    return { numbers: await actions[action]!() };
  }

  @GrpcMethod('Probe')
  watch(order: Order) {
    return defer(() => this.run(order));
  }

  @GrpcStreamMethod('Probe')
  chat(orders: Observable<Order>) {
    return orders.pipe(concatMap((order) => this.run(order)));
  }

  @Resilient({ timeout: '10m' })
  async remaining() {
    return [Math.round(currentCall()!.remaining())];
  }

  @Resilient({ timeout: '10m' })
  async hang() {
    this.signal = currentCall()!.signal;
    return never();
  }
}

async function serve(options: ResilienceModuleOptions = {}) {
  const grpc = {
    transport: Transport.GRPC,
    options: {
      url: `127.0.0.1:${await freePort()}`,
      package: 'probe',
      protoPath: fileURLToPath(new URL('probe.proto', import.meta.url)),
      channelOptions: { 'grpc.enable_http_proxy': 0 },
    },
  } as const;
  const started = await startApp(
    'express',
    {
      controllers: [Probe],
      providers: [Upstream],
      options: { shutdown: { timeout: 50 }, ...options },
      realTime: true,
    },
    (app) => {
      app.connectMicroservice(grpc);
      return app.startAllMicroservices();
    },
  );
  const client = ClientProxyFactory.create(grpc);
  onTestFinished(() => client.close());
  const probe =
    client.getService<Record<keyof Probe, (...args: unknown[]) => Observable<unknown>>>('Probe');
  const run = (action: string, argument?: unknown) =>
    firstValueFrom(probe.run({ action, argument }));
  return { ...started, probe, run };
}

it.each([
  ['refused', status.UNAVAILABLE, 'CIRCUIT_OPEN: The service is temporarily unavailable'],
  ['slow', status.DEADLINE_EXCEEDED, 'TIMEOUT: The operation timed out'],
  ['full', status.RESOURCE_EXHAUSTED, 'BULKHEAD_FULL: The service is too busy'],
  ['limited', status.RESOURCE_EXHAUSTED, 'RATE_LIMITED: The service is over its rate limit'],
  ['nowhere', status.UNAVAILABLE, 'NO_INSTANCE: The service has no instance available'],
])(
  'answers "%s" with a status and the code, on every kind of method',
  async (action, code, details) => {
    const { probe, logs } = await serve();
    for (const reply of [
      probe.run({ action }),
      probe.watch({ action }),
      probe.chat(of({ action })),
    ])
      await expect(firstValueFrom(reply)).rejects.toMatchObject({ code, details });
    expect(errorsIn(logs)).toEqual([]);
  },
);

it('keeps the headers of an axios error from the caller and the log', async () => {
  const stub = await startStub((_, response) => response.writeHead(500).end());
  const { run, logs } = await serve();
  await expect(run('token', stub.url)).rejects.toMatchObject({
    details: 'REMOTE_ERROR: An upstream service failed',
  });
  expect(logs.join()).not.toContain(TOKEN);
});

it('gives each call its own request scope', async () => {
  const { run } = await serve();
  expect([await run('twice'), await run('twice')]).toEqual([
    { numbers: [1, 1] },
    { numbers: [2, 2] },
  ]);
});

it('ignores the statuses that stand for a 4xx, also when they are passed on', async () => {
  const { run, resilience } = await serve();
  const options = {
    key: 'grpc',
    timeout: '20s',
    circuitBreaker: false,
    fallback: () => 0,
  } as const;
  const passOn = (error: Error) => Promise.reject(new RpcException(error));
  for (const onError of [undefined, passOn]) {
    const ignored: string[] = [];
    for (let code = 1; code <= 16; code++) {
      await resilience
        .run(options, () => run('status', code).catch(onError))
        .catch(() => ignored.push(status[code]!));
    }
    expect(ignored).toEqual([
      'INVALID_ARGUMENT',
      'NOT_FOUND',
      'ALREADY_EXISTS',
      'PERMISSION_DENIED',
      'FAILED_PRECONDITION',
      'ABORTED',
      'OUT_OF_RANGE',
      'UNAUTHENTICATED',
    ]);
  }
});

it.each([true, false])("honours the call's deadline only if asked to (%s)", async (deadline) => {
  const { probe } = await serve({ inbound: { deadline } });
  const reply = probe.run({ action: 'remaining' }, new Metadata(), {
    deadline: Date.now() + 60_000,
  });
  const { numbers } = (await firstValueFrom(reply)) as { numbers: [number] };
  expect(Math.round(numbers[0] / 60_000)).toBe(deadline ? 1 : 10);
});

it('cancels protected work when the caller cancels', async () => {
  const { app, probe, resilience, logs } = await serve({ inbound: { cancelOnDisconnect: true } });
  const subscription = probe.run({ action: 'hang' }).subscribe({ error: () => {} });
  await expect.poll(() => app.get(Probe).signal, { timeout: 10_000 }).toBeDefined();
  subscription.unsubscribe();
  await expect.poll(() => app.get(Probe).signal!.aborted, { timeout: 10_000 }).toBe(true);
  expect(resilience.command('Probe.hang').stats().counts.cancelled).toBe(1);
  expect(errorsIn(logs)).toEqual([]);
});
