import type { EventEmitter } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Http2ServerResponse, ServerHttp2Session } from 'node:http2';
import type { DesertedRequests } from './deserted-requests.js';

/** A server's HTTP/2 sessions. A socket does not show their requests, so each one is followed. */
export class Http2Sessions {
  private readonly sessions = new Map<ServerHttp2Session, Set<Http2ServerResponse>>();

  constructor(
    server: EventEmitter,
    private readonly deserted: DesertedRequests,
  ) {
    server.once('session', () => server.prependListener('request', this.follow));
    server.on('session', (session: ServerHttp2Session) => {
      this.sessions.set(session, new Set());
      session.once('close', () => this.sessions.delete(session));
    });
  }

  /** A reply that has begun counts as an open stream. */
  get hasRunningRequests(): boolean {
    return this.responses().some((response) => !response.headersSent);
  }

  /** Each closes after the requests that it has now, which undici would fail at the GOAWAY frame. */
  closeAfterRunningRequests(): void {
    for (const [session, responses] of this.sessions) {
      const ended = [...responses]
        .filter((response) => !response.headersSent)
        .map(({ stream }) => new Promise((resolve) => stream.once('close', resolve)));
      void Promise.all(ended).then(() => session.close());
    }
  }

  /** Event streams close now, since their clients connect again. Other replies may end first. */
  close(): void {
    for (const { stream } of this.responses())
      if (/^text\/event-stream/i.test(String(stream.sentHeaders?.['content-type']))) stream.close();
    for (const session of this.sessions.keys()) session.close();
  }

  private responses(): Http2ServerResponse[] {
    return [...this.sessions.values()].flatMap((responses) => [...responses]);
  }

  private readonly follow = (_: unknown, response: Http2ServerResponse): void => {
    // The same server may also take HTTP/1 requests, which have no stream.
    const responses = this.sessions.get(response.stream?.session as ServerHttp2Session);
    if (responses === undefined) return;
    responses.add(response);
    response.stream.once('close', () => {
      responses.delete(response);
      this.deserted.add(response as unknown as ServerResponse);
    });
  };
}
