import { Readable } from 'node:stream';
import type { ClientRequest } from '../../services/transport-options.js';
import type { RequestHeaders } from '../request-headers.js';
import { ofAnyUndici } from '../transport/any-undici.js';
import type { AnyDispatcher } from '../transport/exchange.js';
import { isForwardable } from '../transport/forwarding.js';

/** They describe the body, which a `fetch` passes on as it is. */
const KEPT = ['accept-encoding', 'content-encoding', 'content-length'];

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
  return {
    url,
    method: standard.method,
    redirect: standard.redirect,
    headers: headersOf(standard),
    body: standard.body === null ? undefined : await bodyOf(standard, init?.body),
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
