import { Readable } from 'node:stream';
import type { ClientRequest } from '../../services/transport-options.js';
import { setHeader, type RequestHeaders } from '../request-headers.js';
import { ofAnyUndici } from '../transport/any-undici.js';
import type { AnyDispatcher } from '../transport/exchange.js';
import {
  dropStaleHeaders,
  isForwardable,
  isJsonText,
  isStaleType,
} from '../transport/forwarding.js';

/** Whether these go on depends on the body, which a `fetch` passes on as it is. */
const KEPT = ['accept-encoding', 'content-encoding', 'content-length', 'host'];

/** The arguments of one `fetch`, checked and ready to be sent any number of times. */
export interface FetchRequest extends Omit<ClientRequest, 'path'> {
  readonly url: URL;
  readonly redirect: Request['redirect'];
  readonly dispatcher: AnyDispatcher | undefined;
  /** Whatever holds the caller's signal. A `Request` forwards an abort only while it is alive. */
  readonly aborter: { readonly signal?: AbortSignal | null };
}

/** Gives a plain `Request` for a URL that needs no network, such as a `data:` one. */
export async function readRequest(
  ...[input, init]: Parameters<typeof fetch>
): Promise<FetchRequest | Request> {
  // This applies the standard's checks and defaults. We follow the signal ourselves.
  const standard = new Request(input, init?.signal ? { ...init, signal: null } : init);
  const url = new URL(standard.url);
  if (!/^https?:$/.test(url.protocol)) return standard;
  if (url.hash !== '') url.hash = '';
  const headers = headersOf(standard);
  let body = standard.body === null ? undefined : await bodyOf(standard, init?.body);
  if (isStaleType(headers['content-type'], init?.body ?? body))
    body = await relabel(headers, init?.body, body);
  dropStaleHeaders(headers, body);
  // As in the standard, a caller cannot set it.
  if (headers.host !== undefined) delete headers.host;
  return {
    url,
    method: standard.method,
    redirect: standard.redirect,
    headers,
    body,
    dispatcher: init?.dispatcher && ofAnyUndici(init.dispatcher as unknown as AnyDispatcher),
    aborter:
      init?.signal === undefined && input instanceof Request ? input : { signal: init?.signal },
  };
}

function headersOf(request: Request): RequestHeaders {
  const headers: RequestHeaders = {};
  for (const [name, value] of request.headers)
    if (isForwardable(name) || KEPT.includes(name)) headers[name] = value;
  return headers;
}

/** A body is read into memory, so that it can be sent again, unless it was given as a stream. */
async function bodyOf(
  request: Request,
  given: RequestInit['body'],
): Promise<ClientRequest['body']> {
  if (typeof given === 'string' || given instanceof Readable) return given;
  const copy = unlessStreamed(request);
  return copy ? new Uint8Array(await copy.arrayBuffer()) : Readable.fromWeb(request.body!);
}

/** Gives the body its own type in place of a stale one. A form is encoded again, to learn its boundary. */
async function relabel(
  headers: RequestHeaders,
  given: RequestInit['body'],
  body: ClientRequest['body'],
): Promise<ClientRequest['body']> {
  delete headers['content-type'];
  if (body === undefined || body instanceof Readable) return body;
  const encoded = new Response(given ?? body);
  const type = encoded.headers.get('content-type');
  const bytes = Buffer.from(await encoded.arrayBuffer());
  // With `fetch`, JSON is written by the caller.
  const mayBeJson = typeof given === 'string' || type === null;
  setHeader(
    headers,
    'content-type',
    mayBeJson && isJsonText(bytes.toString()) ? 'application/json' : type,
  );
  return typeof body === 'string' ? body : bytes;
}

/** A `Request` does not say what its body was made of, but the standard bars streams from `no-cors`. */
function unlessStreamed(request: Request): Request | undefined {
  try {
    return new Request(request, {
      method: 'POST',
      mode: 'no-cors',
      cache: 'default',
    } as RequestInit);
  } catch {
    return undefined;
  }
}
