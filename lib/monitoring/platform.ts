import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

/**
 * What Express's request and Fastify's have in common. The endpoints read from it, so that a pipe
 * which checks or rewrites the app's own input leaves theirs alone.
 */
export interface PlatformRequest {
  readonly headers: IncomingHttpHeaders;
  readonly ip?: string;
  readonly params: Record<string, string>;
  readonly query: Record<string, unknown>;
  readonly body?: unknown;
}

/**
 * What Express's response and Fastify's have in common. The endpoints answer through it, so that an
 * interceptor which wraps the app's own replies leaves their fixed formats alone.
 */
export interface PlatformResponse {
  status(code: number): this;
  header(name: string, value: string): this;
  getHeaders(): OutgoingHttpHeaders;
  /** Only Fastify's takes a stream. */
  send(body: string | Readable): unknown;
  /** Only on Fastify, as is `raw`. On Express this object is itself the raw response. */
  hijack?(): unknown;
  readonly raw?: ServerResponse;
}

function withHeaders(response: PlatformResponse, contentType: string): PlatformResponse {
  return response
    .header('Content-Type', contentType)
    .header('Cache-Control', 'no-store')
    .header('X-Content-Type-Options', 'nosniff');
}

export function send(response: PlatformResponse, contentType: string, body: string): void {
  withHeaders(response, contentType).send(body);
}

/** Resolves when the body has gone out, or the reader has left. */
export async function sendStream(
  response: PlatformResponse,
  contentType: string,
  body: AsyncIterable<string>,
): Promise<void> {
  const stream = Readable.from(body, { highWaterMark: 1 });
  withHeaders(response, contentType);
  // Fastify's reply is a thenable that waits for the end of the response.
  const sent = response.raw
    ? response.send(stream)
    : pipeline(stream, response as unknown as ServerResponse);
  await Promise.allSettled([sent]);
}

export function sendJson(response: PlatformResponse, json: string): void {
  send(response, 'application/json; charset=utf-8', json);
}

/** Sends the head, with the headers that middleware has set, and hands over the rest. */
export function takeOver(response: PlatformResponse, headers: OutgoingHttpHeaders): ServerResponse {
  const raw = response.raw ?? (response as unknown as ServerResponse);
  response.hijack?.();
  return raw.writeHead(200, { ...response.getHeaders(), ...headers });
}
