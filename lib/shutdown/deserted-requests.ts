import type { ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers';
import type { InboundRequest } from '../engine/index.js';
import { HttpRequest } from '../nest/inbound/http-request.js';

/** Requests whose callers have hung up. Their handlers run on, and may be halfway through a write. */
export class DesertedRequests {
  /** Weak, since a handler that waited for its caller may never end. */
  private readonly requests = new Set<WeakRef<InboundRequest>>();

  /** @param keptFor After this many ms, a handler is taken to hang. */
  constructor(private readonly keptFor: number) {}

  get anyRunning(): boolean {
    return [...this.requests].some((request) => request.deref()?.isOver === false);
  }

  add(response: ServerResponse | undefined): void {
    if (response === undefined || response.headersSent) return;
    const request = HttpRequest.of(response.req);
    if (request === undefined) return;
    const forget = this.keep(new WeakRef(request));
    // A closed HTTP/2 stream shows no sign of its reply, and Fastify's handler then never settles.
    const end = response.end.bind(response);
    response.end = (...args: unknown[]): ServerResponse => {
      forget();
      return Reflect.apply(end, undefined, args) as ServerResponse;
    };
  }

  /** Apart from `add`, so that the timer holds no response. */
  private keep(request: WeakRef<InboundRequest>): () => void {
    const forget = (): void => void this.requests.delete(request);
    this.requests.add(request);
    setTimeout(forget, this.keptFor).unref();
    return forget;
  }
}
