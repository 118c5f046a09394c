import { HttpStatus } from '@nestjs/common';
import type { IncomingHttpHeaders } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { scopes } from '../../engine/index.js';
import { RemoteCallError, type ResilienceErrorBody, type UpstreamReply } from '../../errors.js';
import type { ClientResponse } from '../../services/transport-options.js';
import { decodeBody, JSON_TYPE } from './decode-reply.js';

/** These complete a status. Any other header, such as a cookie, is for us and not for our caller. */
const RELAYED_HEADERS = ['allow', 'content-range', 'etag', 'retry-after', 'www-authenticate'];

/** The bytes of replies, by their parsed body or else their headers. Parsing may change a number. */
const received = new WeakMap<object, Buffer>();

function keyOf({ body, headers }: Omit<UpstreamReply, 'status'>): object {
  return typeof body === 'object' && body !== null ? body : headers!;
}

/** Decodes a reply that may be passed on, and remembers it as it came. */
export function decodeAndKeep(bytes: Buffer, headers: ClientResponse['headers']): unknown {
  const body = decodeBody(bytes, headers);
  if (!(body instanceof Uint8Array)) received.set(keyOf({ body, headers }), bytes);
  return body;
}

/** Absent if the user's code has changed the body, as it may to take out a secret. */
function bytesAsReceived(upstream: UpstreamReply): Buffer | undefined {
  const { body, headers = {} } = upstream;
  if (body instanceof Uint8Array) return Buffer.from(body.buffer, body.byteOffset, body.length);
  const bytes = received.get(keyOf(upstream));
  try {
    return bytes && isDeepStrictEqual(decodeBody(bytes, headers), body) ? bytes : undefined;
  } catch {
    // Its content type was changed.
    return undefined;
  }
}

/** An HTTP reply, ready to be sent. */
export interface RelayedReply {
  status: number;
  headers: Record<string, string | string[]>;
  body: string | Uint8Array;
}

/** A reply that, if nobody catches it, goes on to our own caller. It is judged like any other. */
export class PassedThroughError extends RemoteCallError {
  override readonly name = RemoteCallError.name;
  declare readonly upstream: UpstreamReply;

  override getStatus(): number {
    return this.upstream.status;
  }

  override getResponse(): ResilienceErrorBody {
    return (this.upstream.body ?? '') as ResilienceErrorBody;
  }

  /** The reply as our own caller gets it. Nest's filter could send only JSON. */
  relay(): RelayedReply {
    const { status, body, headers: given = {} } = this.upstream;
    const headers: RelayedReply['headers'] = {};
    for (const name of RELAYED_HEADERS) if (given[name]) headers[name] = given[name];
    if (body === undefined) return { status, headers, body: '' };

    const type = String(given['content-type'] ?? 'application/octet-stream');
    const bytes = bytesAsReceived(this.upstream);
    if (bytes) return { status, headers: { ...headers, 'content-type': type }, body: bytes };
    const isJson = JSON_TYPE.test(type);
    const isText = !isJson && typeof body === 'string';
    const essence = isJson || isText ? type.split(';')[0] : 'application/json';
    headers['content-type'] = `${essence}; charset=utf-8`;
    return { status, headers, body: isText ? body : JSON.stringify(body) };
  }
}

function servesConditionalRequest(): boolean {
  const request = scopes.getStore()?.request?.payload as
    { headers?: IncomingHttpHeaders } | undefined;
  return (
    (request?.headers?.['if-none-match'] ?? request?.headers?.['if-modified-since']) !== undefined
  );
}

/** The error, or its passed-through form if its status is listed or is a 304 that our caller expects. */
export function passThrough(error: RemoteCallError, statuses: readonly number[]): RemoteCallError {
  const { key, upstream, retryAfter } = error;
  const { status } = upstream!;
  return statuses.includes(status) ||
    (status === (HttpStatus.NOT_MODIFIED as number) && servesConditionalRequest())
    ? new PassedThroughError(key, { upstream, retryAfter })
    : error;
}
