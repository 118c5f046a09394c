import { Catch, Controller, UseFilters, UseGuards, type INestApplication } from '@nestjs/common';
import {
  ClientProxyFactory,
  EventPattern,
  MessagePattern,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import { Test } from '@nestjs/testing';
import { Resilient, ResilienceModule, type ResilienceModuleOptions } from 'nestjs-breakwater';
import { concatMap, firstValueFrom, lastValueFrom, of, throwError, toArray } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { recordingLogger, startApp, startContext } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import { startStub } from '../support/stub.js';
import { CIRCUIT_OPEN, errorsIn, never, TOKEN, Upstream, UpstreamGuard } from './upstream.js';

@Catch(RpcException)
class PassOnFilter {
  catch(exception: RpcException) {
    return throwError(() => exception);
  }
}

@Controller()
class Handlers {
  eventsEnded = 0;

  constructor(private readonly upstream: Upstream) {}

  @MessagePattern('protected')
  @Resilient({ circuitBreaker: { force: 'open' } })
  async protectedHandler() {}

  @MessagePattern('slow') slow() {
    return this.upstream.slow();
  }
  @MessagePattern('token') token(url: string) {
    return this.upstream.withToken(url);
  }
  @EventPattern('token-event') async tokenEvent(url: string) {
    await this.upstream.withToken(url).finally(() => this.eventsEnded++);
  }
  @EventPattern('slow-event') @Resilient({ timeout: 20 }) async slowEvent() {
    await never();
  }
  @EventPattern('own-error') ownError() {
    throw new Error('a bug of our own');
  }
  @MessagePattern('twice') twice() {
    return this.upstream.twice();
  }
  @MessagePattern('stream') stream() {
    return of(1, 2).pipe(concatMap(() => this.upstream.twice()));
  }
  @MessagePattern('throw') throws(payload: object) {
    throw new RpcException(payload);
  }
  @MessagePattern('filtered') @UseFilters(PassOnFilter) filtered(payload: object) {
    throw new RpcException(payload);
  }
  @MessagePattern('guarded') @UseGuards(UpstreamGuard) guarded() {}
  @MessagePattern('hang') hang() {
    return never();
  }
}

const metadata = { controllers: [Handlers], providers: [Upstream] };
const KINDS = ['microservice', 'hybrid', 'hybrid with inheritAppConfig'] as const;

async function serve(kind: (typeof KINDS)[number], given: ResilienceModuleOptions = {}) {
  // Some bodies here never end, and the shutdown would wait for them.
  const options = { shutdown: { timeout: 50 }, ...given };
  const tcp = {
    transport: Transport.TCP,
    options: { host: '127.0.0.1', port: await freePort() },
  } as const;
  let logs: string[];
  let handlers: Handlers;
  if (kind === 'microservice') {
    const { lines, logger } = recordingLogger();
    const module = await Test.createTestingModule({
      ...metadata,
      imports: [ResilienceModule.forRoot(options)],
    }).compile();
    const app = module.createNestMicroservice({ ...tcp, logger });
    await app.listen();
    onTestFinished(() => app.close());
    logs = lines;
    handlers = app.get(Handlers);
  } else {
    const connect = (app: INestApplication) => {
      app.connectMicroservice(tcp, { inheritAppConfig: kind !== 'hybrid' });
      return app.startAllMicroservices();
    };
    const started = await startApp('express', { ...metadata, options, realTime: true }, connect);
    logs = started.logs;
    handlers = started.app.get(Handlers);
  }
  const client = ClientProxyFactory.create(tcp);
  onTestFinished(() => client.close());
  const send = (pattern: string, data: unknown = {}) => firstValueFrom(client.send(pattern, data));
  return { client, send, logs, handlers };
}

describe.each(KINDS)('a TCP %s', (kind) => {
  it('sends the code, whether the handler or a service it calls is protected', async () => {
    const { send, logs } = await serve(kind);
    await expect(send('protected')).rejects.toEqual({ status: 'error', ...CIRCUIT_OPEN });
    await expect(send('slow')).rejects.toMatchObject({ code: 'TIMEOUT', statusCode: 504 });
    expect(errorsIn(logs)).toEqual([]);
  });

  it('keeps the headers of an axios error from the caller and the log', async () => {
    const stub = await startStub((_, response) => response.writeHead(500).end('internal'));
    const { client, send, logs, handlers } = await serve(kind);
    const error = await send('token', stub.url).catch((thrown) => thrown);
    expect(error.code).toBe('REMOTE_ERROR');
    await expect(send('guarded', { url: stub.url })).rejects.toEqual(error);
    client.emit('token-event', stub.url);
    await expect.poll(() => handlers.eventsEnded, { timeout: 10_000 }).toBe(1);
    expect(JSON.stringify([error, logs])).not.toContain(TOKEN);
  });

  it('logs one line when a protected event handler times out', async () => {
    const { client, logs } = await serve(kind);
    const complaints = () => logs.filter((line) => !/^log|forced/.test(line));
    client.emit('slow-event', {});
    await expect.poll(complaints, { timeout: 10_000 }).not.toEqual([]);
    client.emit('own-error', {});
    await expect.poll(() => logs.join(), { timeout: 10_000 }).toContain('a bug of our own');
    expect(complaints()).toEqual([
      expect.stringContaining('Handlers.slowEvent failed with CommandTimeoutError'),
      expect.stringContaining('a bug of our own'),
    ]);
  });

  it('gives each message, and each value of a stream, its own request scope', async () => {
    const { client, send } = await serve(kind);
    expect(await Promise.all([send('twice'), send('twice')])).toEqual([
      [1, 1],
      [2, 2],
    ]);
    expect(await lastValueFrom(client.send('stream', {}).pipe(toArray()))).toEqual([
      [3, 3],
      [4, 4],
    ]);
  });
});

it('sends the code of a refusal in a guard', async () => {
  const { send } = await serve('microservice');
  await expect(send('guarded')).rejects.toEqual({ status: 'error', ...CIRCUIT_OPEN });
});

it('follows the options of each app that a handler serves in', async () => {
  @Controller()
  class Plain {
    @MessagePattern('x')
    @Resilient({ circuitBreaker: { force: 'open' } })
    async x() {
      return 'unprotected';
    }
  }
  const replyWith = async (options: ResilienceModuleOptions | undefined) => {
    const tcp = { options: { host: '127.0.0.1', port: await freePort() } };
    const imports = options && [ResilienceModule.forRoot(options)];
    const module = await Test.createTestingModule({ controllers: [Plain], imports }).compile();
    const app = module.createNestApplication({ logger: false });
    const client = ClientProxyFactory.create(tcp);
    onTestFinished(() => (client.close(), app.close()));
    app.connectMicroservice(tcp);
    await app.startAllMicroservices();
    return firstValueFrom(client.send('x', {})).catch((error) => error.code ?? error.message);
  };
  expect(await replyWith({ context: false })).toBe('CIRCUIT_OPEN');
  expect(await replyWith({ interceptor: false })).toBe('Internal server error');
  expect(await replyWith(undefined)).toBe('unprotected');
});

describe('a ClientProxy call inside a protected call', () => {
  async function outcomeOf(pattern: string, payload: object = {}) {
    const { client } = await serve('hybrid');
    const { resilience } = await startContext();
    const call = () => firstValueFrom(client.send(pattern, payload));
    return resilience.run({ key: 'rpc', fallback: () => 'failure' }, call).catch(() => 'ignored');
  }

  it.each([
    [{ statusCode: 404 }, 'ignored'],
    [{ status: 400 }, 'ignored'],
    [{ status: 'error', code: 403 }, 'ignored'],
    [{ code: 5, message: 'Not found' }, 'ignored'],
    [{ statusCode: 408 }, 'failure'],
    [{ statusCode: 429 }, 'failure'],
    [{ code: 8 }, 'failure'],
    [{ statusCode: 500 }, 'failure'],
    [{ message: 'no status' }, 'failure'],
  ])('treats %o as %s', async (payload, outcome) => {
    expect(await outcomeOf('throw', payload)).toBe(outcome);
  });

  it('finds the status in an exception that a filter passed on whole', async () => {
    expect(await outcomeOf('filtered', { statusCode: 404 })).toBe('ignored');
  });

  it.each(['protected', 'slow', 'no such pattern'])('counts "%s" as a failure', async (pattern) => {
    expect(await outcomeOf(pattern)).toBe('failure');
  });

  it('times out when the handler hangs', async () => {
    const { client } = await serve('hybrid');
    const { resilience, clock } = await startContext();
    const result = resilience.run({ key: 'rpc', fallback: (error) => error }, () =>
      firstValueFrom(client.send('hang', {})),
    );
    await clock.advance('1s');
    expect(await result).toMatchObject({ code: 'TIMEOUT' });
  });
});
