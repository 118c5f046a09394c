import { Catch, type ArgumentsHost, type ExceptionFilter, type Type } from '@nestjs/common';
import { BaseExceptionFilter, HttpAdapterHost } from '@nestjs/core';
import { throwError } from 'rxjs';
import { withoutCredentials } from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import { rawResponseOf, setRetryAfter } from './http-response.js';
import { errorPayload, sendToSocket } from './transport-errors.js';

interface RelayedReply {
  readonly status: number;
  readonly headers: Record<string, string | string[]>;
  readonly body: string | Uint8Array;
}

/** A client's error for a status in `passThrough` gives the upstream's reply as it came. */
type Relayed = ResilienceError & { relay?(): RelayedReply };

/** Nest picks a filter with `instanceof`. */
function errorsThat(matches: (error: unknown) => boolean): Type {
  return { [Symbol.hasInstance]: matches } as unknown as Type;
}

/**
 * For errors that pass no interceptor: those of routes, guards, middleware and field resolvers. It ranks
 * below all of the application's filters, so it takes only the place of Nest's default.
 */
@Catch(errorsThat((error) => withoutCredentials(error) instanceof ResilienceError))
export class LastResortFilter implements ExceptionFilter {
  constructor(private readonly adapters: HttpAdapterHost) {}

  catch(thrown: unknown, host: ArgumentsHost): unknown {
    const error = withoutCredentials(thrown) as ResilienceError;
    const type = host.getType();
    if (type === 'rpc') return throwError(() => errorPayload(error, host));
    if (type === 'ws') return sendToSocket(error, host);
    const response = type === 'http' ? rawResponseOf(host.getArgByIndex(1)) : undefined;
    if (response === undefined) throw error;
    setRetryAfter(response, error);
    const upstream = response.headersSent ? undefined : (error as Relayed).relay?.();
    if (upstream !== undefined) return this.relay(upstream, host.getArgByIndex(1));
    return new BaseExceptionFilter(this.adapters.httpAdapter).catch(error, host);
  }

  /** Nest's own reply would encode the body anew. */
  private relay(
    { status, headers, body }: RelayedReply,
    reply: { send(body: Buffer): void },
  ): void {
    const adapter = this.adapters.httpAdapter;
    adapter.status(reply, status);
    for (const [name, value] of Object.entries(headers))
      adapter.setHeader(reply, name, value as string);
    reply.send(Buffer.from(body));
  }
}

/** For a place that outranks the global filters: it takes only what Nest must not log. */
@Catch(errorsThat((error) => withoutCredentials(error) !== error))
export class CredentialsFilter extends LastResortFilter {}
