import type { IncomingMessage, Server as HttpServer, ServerResponse } from 'node:http';
import { Server, type Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { isEventStream, responseOn } from '../internals/socket-response.js';
import { DRAINING_HEADER } from '../wire-headers.js';
import type { DesertedRequests } from './deserted-requests.js';
import { Http2Sessions } from './http2-sessions.js';

/** The default length of a listener's backlog. */
const MOST_QUEUED = 511;

/** A reply that has begun and has no length may never end. */
function isOpenStream(response: ServerResponse): boolean {
  const hasNoLength = response.chunkedEncoding || isEventStream(response);
  return response.headersSent && !response.writableEnded && hasNoLength;
}

/** Winds down an application's HTTP server. Until then it follows connections, not requests. */
export class DrainingServer {
  private readonly sockets = new Set<Socket>();
  private readonly sessions: Http2Sessions;
  private accepted: number = 0;
  private servesFor: () => number = () => 0;

  constructor(
    private readonly server: HttpServer,
    private readonly deserted: DesertedRequests,
  ) {
    server.on('connection', this.follow).on('secureConnection', this.follow);
    this.sessions = new Http2Sessions(server, deserted);
  }

  get hasRunningRequests(): boolean {
    if (this.sessions.hasRunningRequests || this.deserted.anyRunning) return true;
    return this.responses().some((response) => !isOpenStream(response));
  }

  get hasIdleConnections(): boolean {
    return this.sockets.size > this.responses().length;
  }

  /** From now on each reply asks its caller to close the connection, and to go elsewhere. */
  turnCallersAway(servesFor: () => number): void {
    this.servesFor = servesFor;
    for (const response of this.responses()) this.mark(response.req, response);
    this.server.prependListener('request', this.mark);
  }

  async stopAccepting(): Promise<void> {
    if (!this.server.listening) return;
    // Closing resets the connections that the kernel has queued, and Node takes one for each turn.
    for (let turn = 0, seen = -1; seen < this.accepted && turn < MOST_QUEUED; turn++) {
      seen = this.accepted;
      await setImmediate();
      await setImmediate();
    }
    // The HTTP server's own `close` would also cut idle connections, with requests on their way.
    Server.prototype.close.call(this.server);
    this.sessions.closeAfterRunningRequests();
  }

  closeIdleConnections(): void {
    // An HTTP/2 server has no such method.
    this.server.closeIdleConnections?.();
    // Node does not count as idle the connections that browsers and proxies open in advance.
    for (const socket of this.sockets) if (socket.bytesRead === 0) socket.destroy();
  }

  /** Event streams close now, since their clients connect again. Other replies may end first. */
  closeBusyConnections(): void {
    this.sessions.close();
    for (const response of this.responses()) {
      const { socket } = response;
      if (isEventStream(response)) socket?.destroySoon();
      else response.once('finish', () => socket?.destroySoon());
    }
  }

  closeAllConnections(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  /** A server that is made to listen again serves as usual. */
  release(): void {
    this.server.off('request', this.mark);
  }

  private readonly mark = (request: IncomingMessage, response: ServerResponse): void => {
    if (response.headersSent) return;
    response.setHeader(DRAINING_HEADER, Math.ceil(this.servesFor()));
    if (request.httpVersionMajor === 1) response.setHeader('connection', 'close');
  };

  private responses(): ServerResponse[] {
    return [...this.sockets].flatMap((socket) => responseOn(socket) ?? []);
  }

  private readonly follow = (socket: Socket): void => {
    this.accepted++;
    this.sockets.add(socket);
    socket.once('close', () => {
      this.sockets.delete(socket);
      this.deserted.add(responseOn(socket));
    });
  };
}
