import type { ServerResponse } from 'node:http';
import type { Http2Stream } from 'node:http2';
import { Caller, type Clock, type Engine, type InboundRequest } from '../../engine/index.js';
import { CircuitOpenError, OverloadedError, RateLimitedError } from '../../errors.js';
import type { ModuleSettings } from '../../options/module-settings.js';
import { DEADLINE_HEADER } from '../../wire-headers.js';

/** Node's own response. It has a `stream` under HTTP/2. */
export type RawResponse = ServerResponse & { readonly stream?: Http2Stream };

/** From Express's response or Fastify's reply. Other packages borrow Nest's "http" for neither. */
export function rawResponseOf(reply: unknown): RawResponse | undefined {
  const raw = ((reply as { raw?: unknown } | undefined)?.raw ?? reply) as RawResponse | undefined;
  return typeof raw?.writeHead === 'function' ? raw : undefined;
}

export function isAnswered(response: RawResponse): boolean {
  // An HTTP/2 stream ends itself when the client resets it.
  return response.writableEnded && response.stream?.aborted !== true;
}

export function isClosed(response: RawResponse): boolean {
  return (response.stream ?? response).closed;
}

export function setRetryAfter(response: RawResponse, error: unknown): void {
  if (response.headersSent) return;
  if (
    error instanceof CircuitOpenError ||
    error instanceof RateLimitedError ||
    error instanceof OverloadedError
  )
    response.setHeader('Retry-After', String(Math.max(1, Math.ceil(error.retryAfter / 1000))));
}

function withoutCacheControl(argument: unknown): unknown {
  if (typeof argument !== 'object' || argument === null || Array.isArray(argument)) return argument;
  return Object.fromEntries(
    Object.entries(argument).filter(([name]) => name.toLowerCase() !== 'cache-control'),
  );
}

/** Decides as the headers go out, so that it outranks whatever the handler sets meanwhile. */
export function forbidCachingIf(response: RawResponse, isDegraded: () => boolean): void {
  const writeHead = response.writeHead.bind(response) as (...args: unknown[]) => RawResponse;
  response.writeHead = (...args: unknown[]) => {
    if (response.headersSent || !isDegraded()) return writeHead(...args);
    response.setHeader('Cache-Control', 'no-store');
    return writeHead(...args.map(withoutCacheControl));
  };
}

/** Without a context, any fallback that runs from now on may be this request's. */
export function forbidCachingIfAnyFallback(response: RawResponse, engine: Engine): void {
  const before = engine.fallbacksStarted;
  forbidCachingIf(response, () => engine.fallbacksStarted > before);
}

/** When the sender of a request that arrives now stops waiting, if the `inbound` option heeds that. */
export function deadlineOf(
  { req }: RawResponse,
  { deadline }: ModuleSettings['inbound'],
  clock: Clock,
): number {
  const header = deadline ? req.headers[DEADLINE_HEADER] : undefined;
  const isNumber = typeof header === 'string' && /^\d{1,9}(\.\d+)?$/.test(header);
  return isNumber ? clock.now() + Number(header) : Infinity;
}

/** Nothing, unless the `inbound` option lets this request's sender cut its calls short. */
export function httpCallerOf(
  request: InboundRequest,
  response: RawResponse,
  { cancelOnDisconnect }: ModuleSettings['inbound'],
  deadline: number,
): Caller | undefined {
  if (deadline === Infinity && !cancelOnDisconnect) return undefined;
  const caller = new Caller(request, deadline);
  if (!cancelOnDisconnect) return caller;

  const onClose = (): void => {
    if (!isAnswered(response)) caller.hangUp();
  };
  if (isClosed(response)) onClose();
  else response.once('close', onClose);
  return caller;
}
