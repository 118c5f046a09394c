import { Stream } from 'node:stream';
import { isAnyArrayBuffer } from 'node:util/types';
import { currentScope } from '../../engine/index.js';
import {
  DEADLINE_HEADER,
  DRAINING_HEADER,
  OVERLOADED_HEADER,
  PRIORITY_HEADER,
} from '../../wire-headers.js';

const BOUNDARY = /^multipart\/.*?;\s*boundary="?([^";]+)/i;
/** The types in which named values can be written. */
const OF_FIELDS = /^[^;]*([/+]json|\/x-www-form-urlencoded)\s*(;|$)/i;

const NOT_FORWARDED = new Set([
  'accept-encoding',
  'connection',
  'content-encoding',
  'content-length',
  'expect',
  'host',
  'keep-alive',
  'proxy-authorization',
  'te',
  'transfer-encoding',
  'upgrade',
  DEADLINE_HEADER,
  DRAINING_HEADER,
  OVERLOADED_HEADER,
  PRIORITY_HEADER,
]);

/** Whether an inbound request's header may go on with ours. Those of one hop or one message may not. */
export function isForwardable(lowerCaseName: string): boolean {
  return !NOT_FORWARDED.has(lowerCaseName) && !lowerCaseName.startsWith(':');
}

/** The request that we are serving, as Express and Fastify both show it. */
function servedRequest(): { headers?: Record<string, unknown>; body?: unknown } | undefined {
  return currentScope()?.request?.payload;
}

function isInboundCopy(lowerCaseName: string, value: unknown): boolean {
  return value !== undefined && value === servedRequest()?.headers?.[lowerCaseName];
}

/** Whether this is such a header, with the value that it has in the request that we are serving. */
export function isStaleCopy(lowerCaseName: string, value: unknown): boolean {
  return !isForwardable(lowerCaseName) && isInboundCopy(lowerCaseName, value);
}

export function isStream(body: unknown): boolean {
  return body instanceof Stream || Symbol.asyncIterator in Object(body);
}

/** Text, bytes or a stream, which are sent as they are. */
function isEncoded(body: unknown): boolean {
  return (
    typeof body === 'string' ||
    ArrayBuffer.isView(body) ||
    isAnyArrayBuffer(body) ||
    body instanceof Blob ||
    isStream(body)
  );
}

/** A form, which gives its own type. One of the `form-data` package is a stream too. */
function isForm(body: unknown): boolean {
  return (
    body instanceof URLSearchParams || body instanceof FormData || 'getBoundary' in Object(body)
  );
}

/** Whether a parser has used up the inbound body, so that no stream can be carrying it on. */
function inboundBodyWasParsed(): boolean {
  const body = servedRequest()?.body;
  return body !== undefined && !isEncoded(body);
}

export function boundaryOf(type: unknown): string | undefined {
  return typeof type === 'string' ? BOUNDARY.exec(type)?.[1] : undefined;
}

/**
 * Whether a content type belongs to another body than this one, which is not yet encoded. A
 * multipart type fits only the body that has its boundary. Any other is in doubt only if it came
 * with the inbound request.
 */
export function isStaleType(type: unknown, body: unknown): boolean {
  if (typeof type !== 'string') return false;
  const boundary = boundaryOf(type);
  if (boundary === undefined) {
    if (body === undefined || !isInboundCopy('content-type', type)) return false;
    return isForm(body) || !(isEncoded(body) || OF_FIELDS.test(type));
  }
  if (typeof body === 'string') return !body.includes(`--${boundary}`);
  if (isAnyArrayBuffer(body)) return !Buffer.from(body).includes(`--${boundary}`);
  if (ArrayBuffer.isView(body))
    return !Buffer.from(body.buffer, body.byteOffset, body.byteLength).includes(`--${boundary}`);
  // A stream or a `Blob` cannot be searched.
  return !isEncoded(body) || (isInboundCopy('content-type', type) && inboundBodyWasParsed());
}

/** For callers whose own length and encoding are kept. It drops the host, and what frames another body. */
export function dropStaleHeaders(headers: Record<string, unknown>, body: unknown): void {
  const { host, 'content-length': length, 'content-encoding': encoding } = headers;
  const areAllPassedOn = isInboundCopy('host', host);
  if (areAllPassedOn) delete headers.host;
  // Text is never compressed, while bytes may have been compressed anew.
  if (isInboundCopy('content-encoding', encoding) && (!body || typeof body === 'string'))
    delete headers['content-encoding'];
  if (length === undefined) return;
  // A length that was picked out for a stream is meant, as a store of files may need it.
  const isStale =
    isInboundCopy('content-length', length) &&
    (body as { headers?: unknown } | undefined)?.headers !== servedRequest()!.headers &&
    (areAllPassedOn || isForm(body) || inboundBodyWasParsed());
  if (isStale || !isStream(body)) delete headers['content-length'];
}

/** A caller who writes JSON by hand, and passes inbound headers on, counts on their type being JSON. */
export function isJsonText(body: unknown): boolean {
  try {
    return typeof body === 'string' && typeof JSON.parse(body) === 'object';
  } catch {
    return false;
  }
}
