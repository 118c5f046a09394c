import { PassThrough, Readable, Stream } from 'node:stream';
import type { ReadableStream } from 'node:stream/web';
import { isAnyArrayBuffer } from 'node:util/types';
import type { ClientRequest } from '../../services/transport-options.js';
import type { RequestHeaders } from '../request-headers.js';
import { isStaleType, isStream } from '../transport/forwarding.js';
import { encodePairs, entriesOf, itemsOf, textOf } from './encode-values.js';
import { kindOf, stringifyJson } from './json.js';
import { unsendable } from './unsendable.js';

export type Payload = ClientRequest['body'];

const BYTES = 'application/octet-stream';
const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';

/** A form from the `form-data` package. */
interface FormStream extends Stream {
  getHeaders(): { 'content-type': string };
  hasKnownLength(): boolean;
  getLengthSync(): number;
}

/** A source can be wrapped only once, so a later attempt must get the same wrapper. */
const wrappers = new WeakMap<object, Readable>();

/** An old-style stream, such as a form, does not remember that it has failed. */
const failures = new WeakMap<object, NodeJS.ErrnoException>();

function ignore(): void {}

/** A stream that fails while its call waits, as for a missing file, must not end the process. */
export function holdErrorsOf(body: unknown): void {
  if (body instanceof Stream) body.on('error', (error: Error) => failures.set(body, error));
}

function wrap(source: object): Readable {
  if (kindOf(source) === 'ReadableStream') {
    if ((source as ReadableStream).locked) throw unsendable('its body is a stream that is in use');
    return Readable.fromWeb(source as ReadableStream);
  }
  if (!(source instanceof Stream))
    return Readable.from(source as AsyncIterable<unknown>, { objectMode: false });
  const through = new PassThrough();
  source.on('error', (error: Error) => through.destroy(error));
  return source.pipe(through);
}

function encodeStream(source: object, headers: RequestHeaders): Readable {
  if ('getBoundary' in source) {
    const form = source as unknown as FormStream;
    headers['content-type'] = form.getHeaders()['content-type'];
    if (form.hasKnownLength()) headers['content-length'] = String(form.getLengthSync());
  }
  headers['content-type'] ??= BYTES;
  if (!(source instanceof Readable) && !wrappers.has(source))
    wrappers.set(source, wrap(source).on('error', ignore));
  const stream = wrappers.get(source) ?? (source as Readable);
  // It would go out as an empty body.
  if (stream.readableEnded || stream.destroyed || failures.has(source)) {
    const code = failures.get(source)?.code;
    throw unsendable(`its body is a stream that has ended or failed${code ? ` (${code})` : ''}`);
  }
  return stream;
}

function partOf(item: unknown): Blob | string {
  if (item instanceof Blob) return item;
  return item instanceof Uint8Array ? new Blob([item]) : textOf(item, 'a form value');
}

async function encodeMultipart(fields: unknown, headers: RequestHeaders): Promise<Uint8Array> {
  const form = new FormData();
  for (const [name, value] of entriesOf(fields, 'a form'))
    for (const item of itemsOf(value)) form.append(name, partOf(item));
  const encoded = new Response(form);
  // Only this encoding knows its boundary.
  headers['content-type'] = encoded.headers.get('content-type')!;
  return new Uint8Array(await encoded.arrayBuffer());
}

/** Named values, in the format that the content type asks for. By default that is JSON. */
function encodeFields(body: unknown, headers: RequestHeaders): Payload | Promise<Payload> {
  const type = String(headers['content-type']).toLowerCase();
  // A boundary belongs to the body that it came with, which this is not.
  if (headers['content-type'] === undefined || type.includes('boundary=')) {
    headers['content-type'] = 'application/json';
    return stringifyJson(body);
  }
  if (type.startsWith(FORM)) return encodePairs(entriesOf(body, 'a form'));
  return type.startsWith(MULTIPART) ? encodeMultipart(body, headers) : stringifyJson(body);
}

/** Whether the content type in a client's or a service's `headers` is not for this body. */
export function isForOtherBodies(type: unknown, body: unknown): boolean {
  if (type === undefined) return false;
  const hasOwnType = body instanceof Blob && body.type !== '';
  return (hasOwnType && type === 'application/json') || isStaleType(type, body);
}

/** Encodes a request's body, and sets its content type unless the caller has. */
export function encodeBody(body: unknown, headers: RequestHeaders): Payload | Promise<Payload> {
  const typed = <T>(type: string, payload: T): T => {
    headers['content-type'] ??= type;
    return payload;
  };
  if (body === undefined) return undefined;
  if (typeof body === 'string') return typed('text/plain; charset=utf-8', body);
  if (typeof body !== 'object' || body === null) return encodeFields(body, headers);
  if (body instanceof Uint8Array) return typed(BYTES, body);
  if (isAnyArrayBuffer(body)) return typed(BYTES, new Uint8Array(body));
  if (ArrayBuffer.isView(body))
    return typed(BYTES, new Uint8Array(body.buffer, body.byteOffset, body.byteLength));
  if (body instanceof URLSearchParams) {
    // No other type can describe it, but this one may name a charset.
    if (!String(headers['content-type']).toLowerCase().startsWith(FORM))
      headers['content-type'] = FORM;
    return body.toString();
  }
  if (body instanceof Blob)
    return body.arrayBuffer().then((bytes) => typed(body.type || BYTES, new Uint8Array(bytes)));
  if (isStream(body)) return encodeStream(body, headers);
  return kindOf(body) === 'FormData' ? encodeMultipart(body, headers) : encodeFields(body, headers);
}
