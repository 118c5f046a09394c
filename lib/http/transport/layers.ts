import { Stream, type Readable } from 'node:stream';
import type {
  ClientInterceptor,
  ClientRequest,
  ClientResponse,
  SendRequest,
} from '../../services/transport-options.js';
import { setHeaders, type RequestHeaders } from '../request-headers.js';
import { untilAborted } from './abortable.js';
import type { Sending } from './sending.js';
import { NoTokenError, type Token, type Tokens } from './tokens.js';

export type Intercept = ClientInterceptor['intercept'];

/** A copy that inner layers may change, with its header names in lower case. */
function normalised({ method, path, headers: given, body }: ClientRequest): ClientRequest {
  const headers: RequestHeaders = {};
  setHeaders(headers, given);
  return { method, path, headers, body };
}

/** Runs the interceptors around `send`, the first outermost. */
export async function intercepted(
  interceptors: readonly Intercept[],
  request: ClientRequest,
  send: SendRequest,
  index: number = 0,
): Promise<ClientResponse> {
  const next: SendRequest = async (changed) =>
    await (index + 1 < interceptors.length
      ? intercepted(interceptors, normalised(changed), send, index + 1)
      : send(normalised(changed)));
  const response = await interceptors[index]!(request, next);
  if (typeof response?.status !== 'number')
    throw new TypeError('An interceptor must return a response, such as that of next(request)');
  return response.headers === undefined ? { ...response, headers: {} } : response;
}

async function waitForToken(pending: Promise<Token>, sending: Sending): Promise<Token> {
  try {
    return await untilAborted(pending, sending.abortable);
  } catch (error) {
    throw error instanceof NoTokenError ? sending.failure(error.message) : error;
  }
}

/** Sends the request with a token, and after a 401 once more with a new one. */
export async function authorised(
  tokens: Tokens,
  request: ClientRequest,
  sending: Sending,
  send: SendRequest,
): Promise<ClientResponse> {
  if (request.headers.authorization !== undefined || tokens.isAskedBySource) return send(request);
  for (let isReplay = false; ; isReplay = true) {
    const pending = tokens.get();
    const token = pending instanceof Promise ? await waitForToken(pending, sending) : pending;
    request.headers.authorization = token.authorization;
    const response = await send(request);
    // After a redirect the 401 is another request's, and this one may have done its work.
    if (response.status !== 401 || sending.redirectedTo !== undefined || isReplay) return response;
    tokens.reject(token);
    if (sending.streamUsed) return response;
    if (response.body instanceof Stream) (response.body as Readable).destroy();
  }
}
