import type { IncomingMessage, ServerResponse } from 'node:http';
import { Caller, InboundRequest } from '../../engine/inbound-request.js';
import type { ModuleSettings } from '../../options/module-settings.js';

export const DEADLINE_HEADER = 'x-request-timeout';

/** What Express's response and Fastify's reply have in common. */
export interface HttpReply {
  readonly raw?: ServerResponse;
  header(name: string, value: string): unknown;
}

function rawOf(reply: HttpReply): ServerResponse {
  return reply.raw ?? (reply as unknown as ServerResponse);
}

export class HttpRequest extends InboundRequest {
  degraded: boolean = false;

  constructor(private readonly reply: HttpReply) {
    super();
  }

  markDegraded(): void {
    this.degraded = true;
    this.setHeader('Cache-Control', 'no-store');
  }

  setHeader(name: string, value: string): void {
    if (!rawOf(this.reply).headersSent) this.reply.header(name, value);
  }

  /** Nothing, unless the `inbound` option lets this request's sender cut its calls short. */
  watchCaller(
    request: IncomingMessage,
    inbound: ModuleSettings['inbound'],
    now: () => number,
  ): Caller | undefined {
    const header = inbound.deadline ? request.headers[DEADLINE_HEADER] : undefined;
    const hasDeadline = typeof header === 'string' && /^\d{1,9}(\.\d+)?$/.test(header);
    if (!hasDeadline && !inbound.cancelOnDisconnect) return undefined;

    const caller = new Caller(hasDeadline ? now() + Number(header) : Infinity);
    const response = rawOf(this.reply);
    const onClose = (): void => {
      if (response.writableEnded) caller.answered();
      else if (inbound.cancelOnDisconnect) caller.hangUp();
    };
    if (response.closed) onClose();
    else response.once('close', onClose);
    return caller;
  }
}
