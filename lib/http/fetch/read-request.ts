import { Readable } from 'node:stream';
import type { ClientRequest } from '../../services/transport-options.js';
import type { RequestHeaders } from '../request-headers.js';
import { isForwardable } from '../transport/forwarding.js';

/** They describe the body, which a `fetch` passes on as it is. */
const KEPT = ['accept-encoding', 'content-encoding', 'content-length'];

export function headersOf(request: Request): RequestHeaders {
  const headers: RequestHeaders = {};
  for (const [name, value] of request.headers)
    if (isForwardable(name) || KEPT.includes(name)) headers[name] = value;
  return headers;
}

/** A body is read into memory, so that it can be sent again, unless it was given as a stream. */
export async function bodyOf(
  request: Request,
  given: RequestInit['body'],
): Promise<ClientRequest['body']> {
  if (request.body === null) return undefined;
  if (typeof given === 'string' || given instanceof Readable) return given;
  const copy = unlessStreamed(request);
  return copy ? new Uint8Array(await copy.arrayBuffer()) : Readable.fromWeb(request.body);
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
