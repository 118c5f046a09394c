import { UseGuards } from '@nestjs/common';
import { IoAdapter } from '@nestjs/platform-socket.io';
import { WsAdapter } from '@nestjs/platform-ws';
import { MessageBody, SubscribeMessage, WebSocketGateway } from '@nestjs/websockets';
import { Resilient } from 'nestjs-breakwater';
import { once } from 'node:events';
import { io } from 'socket.io-client';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { startApp } from '../support/app.js';
import { startStub } from '../support/stub.js';
import { CIRCUIT_OPEN, errorsIn, TOKEN, Upstream, UpstreamGuard } from './upstream.js';

@WebSocketGateway()
class Gateway {
  constructor(private readonly upstream: Upstream) {}

  @SubscribeMessage('protected')
  @Resilient({ circuitBreaker: { force: 'open' } })
  async protectedHandler() {}

  @SubscribeMessage('token') token(@MessageBody() url: string) {
    return this.upstream.withToken(url);
  }
  @SubscribeMessage('guarded') @UseGuards(UpstreamGuard) guarded() {}
  @SubscribeMessage('twice') async twice() {
    return { event: 'numbers', data: await this.upstream.twice() };
  }
}

/** Each gives a function that sends a message and resolves to the next one that arrives. */
const CLIENTS = {
  'socket.io': async (url: string) => {
    const socket = io(url, { transports: ['websocket'], reconnection: false });
    onTestFinished(() => void socket.close());
    return (name: string, body: unknown = {}) =>
      new Promise((resolve) => {
        socket.offAny().onAny((event, data) => resolve({ event, data }));
        socket.emit(name, body);
      });
  },
  ws: async (url: string) => {
    const socket = new WebSocket(url.replace('http', 'ws'));
    onTestFinished(() => socket.terminate());
    await once(socket, 'open');
    return async (event: string, data: unknown = {}) => {
      socket.send(JSON.stringify({ event, data }));
      return JSON.parse(String((await once(socket, 'message'))[0]));
    };
  },
};

describe.each([
  ['socket.io', IoAdapter],
  ['ws', WsAdapter],
] as const)('a gateway on %s', (name, Adapter) => {
  async function serve() {
    const { url, logs } = await startApp('express', { providers: [Gateway, Upstream] }, (app) =>
      app.useWebSocketAdapter(new Adapter(app.getHttpServer())),
    );
    return { ask: await CLIENTS[name](url), logs };
  }

  it('sends the code as an exception', async () => {
    const { ask, logs } = await serve();
    expect(await ask('protected')).toEqual({
      event: 'exception',
      data: { status: 'error', ...CIRCUIT_OPEN, cause: { pattern: 'protected' } },
    });
    expect(await ask('guarded')).toMatchObject({ event: 'exception', data: CIRCUIT_OPEN });
    expect(errorsIn(logs)).toEqual([]);
  });

  it('keeps the headers of an axios error from the client and the log', async () => {
    const stub = await startStub((_, response) => response.writeHead(500).end());
    const { ask, logs } = await serve();
    const reply = await ask('token', stub.url);
    expect(reply).toMatchObject({ data: { code: 'REMOTE_ERROR' } });
    expect(await ask('guarded', { url: stub.url })).toMatchObject({
      data: { code: 'REMOTE_ERROR' },
    });
    expect(JSON.stringify([reply, logs])).not.toContain(TOKEN);
  });

  it('gives each message on one socket its own request scope', async () => {
    const { ask } = await serve();
    expect(await ask('twice')).toEqual({ event: 'numbers', data: [1, 1] });
    expect(await ask('twice')).toEqual({ event: 'numbers', data: [2, 2] });
  });
});
