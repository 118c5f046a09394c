import { Stream } from 'node:stream';
import type { HeaderValues } from '../../services/service-options.js';
import { DEADLINE_HEADER } from '../../wire-headers.js';
import { setHeader, type RequestHeaders } from '../request-headers.js';
import type { Parameter, Route } from './route.js';
import { encodePairs, unsendable } from './unsendable.js';

const FORM = 'application/x-www-form-urlencoded';

/** They describe one connection or one message, so they are not copied from an inbound request. */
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
]);

export type Payload = string | Uint8Array | undefined;

function gather(parameters: readonly Parameter[], args: unknown[]): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const { name, index } of parameters) {
    if (name === undefined) Object.assign(values, entriesIn(args[index]));
    else if (args[index] !== undefined) values[name] = args[index];
  }
  return values;
}

/** `URLSearchParams`, `Headers` and maps keep their entries out of `Object.entries`. */
function entriesIn(argument: unknown): object | undefined {
  if (argument === undefined || argument === null) return undefined;
  if (typeof argument !== 'object' || Array.isArray(argument))
    throw unsendable('a parameter whose decorator has no name must be an object');
  if (argument instanceof URLSearchParams)
    return Object.fromEntries([...argument.keys()].map((name) => [name, argument.getAll(name)]));
  return Symbol.iterator in argument
    ? Object.fromEntries(argument as Iterable<[string, unknown]>)
    : argument;
}

export function pathOf({ template, path, query }: Route, args: unknown[]): string {
  const filled = template.fill(gather(path, args));
  const search = query.length > 0 ? encodePairs(gather(query, args)) : '';
  return search === '' ? filled : `${filled}?${search}`;
}

export function addHeaderArguments(headers: RequestHeaders, route: Route, args: unknown[]): void {
  for (const { name, index } of route.headers) {
    if (name !== undefined) {
      setHeader(headers, name, args[index] as HeaderValues[string]);
      continue;
    }
    for (const [header, value] of Object.entries((entriesIn(args[index]) ?? {}) as HeaderValues))
      if (!NOT_FORWARDED.has(header.toLowerCase())) setHeader(headers, header, value);
  }
}

/** Encodes the body, and sets its content type unless the caller has. */
export function payloadOf(
  { body: parameters }: Route,
  args: unknown[],
  headers: RequestHeaders,
): Payload | Promise<Payload> {
  const [first] = parameters;
  if (first === undefined) return undefined;
  const body = first.name === undefined ? args[first.index] : gather(parameters, args);
  if (body === undefined) return undefined;
  const typed = (type: string, payload: Payload): Payload => {
    headers['content-type'] ??= type;
    return payload;
  };

  if (typeof body === 'string') return typed('text/plain; charset=utf-8', body);
  if (body instanceof Uint8Array) return typed('application/octet-stream', body);
  if (body instanceof URLSearchParams) return typed(FORM, body.toString());
  if (body instanceof Blob || body instanceof ArrayBuffer || body instanceof FormData) {
    const encoded = new Response(body);
    // Only this encoding knows its boundary.
    if (body instanceof FormData) delete headers['content-type'];
    const type = encoded.headers.get('content-type') ?? 'application/octet-stream';
    return encoded.arrayBuffer().then((bytes) => typed(type, new Uint8Array(bytes)));
  }
  if (body instanceof Stream || body instanceof ReadableStream)
    throw unsendable('a stream cannot be a body, since it could not be sent again');
  if (String(headers['content-type']).startsWith(FORM)) return encodePairs(entriesIn(body) ?? {});
  try {
    return typed('application/json', JSON.stringify(body));
  } catch {
    throw unsendable('its body cannot be written as JSON');
  }
}
