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
    const request = response?.headersSent === false ? HttpRequest.of(response.req) : undefined;
    if (request === undefined) return;
    const kept = new WeakRef(request);
    this.requests.add(kept);
    setTimeout(() => this.requests.delete(kept), this.keptFor).unref();
  }
}
