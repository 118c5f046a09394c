import type { AxiosError } from 'axios';
import { RemoteCallError } from '../../errors.js';
import { axiosTransport, type SendEncoded } from '../../internals/axios-transport.js';
import type { ClientRequest } from '../../services/transport-options.js';
import { setHeader, type RequestHeaders } from '../request-headers.js';
import { abortableOf } from '../transport/abortable.js';
import { ACCEPT_ENCODING } from '../transport/decompress.js';
import type { Sending } from '../transport/sending.js';
import { UNDECODED } from '../transport/transport.js';
import { WireRequest, type Wire } from '../transport/wire-request.js';
import { configWith, type AxiosCall } from './axios-call.js';
import { replyOf, type AxiosReply } from './axios-reply.js';

/** As in `follow-redirects`. */
const MOST_REDIRECTS = 21;

/** For a service with a `dispatcher` or a stub: axios encodes and decodes, and undici carries. */
export function sendOverDispatcher(
  call: AxiosCall,
  request: ClientRequest,
  sending: Sending,
  wire: Wire,
): Promise<AxiosReply> {
  const { config, url, adapter } = call;
  let ours: unknown;
  const send: SendEncoded = async ({ method, path, headers: given, body, signal }) => {
    const headers: RequestHeaders = {};
    for (const name in given) setHeader(headers, name, given[name]);
    headers['accept-encoding'] &&= request.headers['accept-encoding'] ?? ACCEPT_ENCODING;
    if (request.headers.authorization) headers.authorization = request.headers.authorization;
    sending.abortable = abortableOf(signal);
    sending.mostRedirects = config.maxRedirects ?? MOST_REDIRECTS;
    try {
      const encoded = { method, path, headers, body };
      const response = await new WireRequest(wire, encoded, sending, UNDECODED).send();
      return { ...response, statusText: sending.statusText, body: response.body as Buffer };
    } catch (error) {
      // Axios's own errors carry the socket's code.
      if (error instanceof RemoteCallError)
        throw Object.assign(new Error(error.reason), { code: error.reason });
      if (!signal.aborted) ours = error;
      throw error;
    }
  };
  const addressed = {
    ...configWith(call, request, url.origin),
    proxy: false as const,
    httpVersion: 1 as const,
    transport: axiosTransport(send),
  };
  // Axios would wrap the errors that are ours, such as `NoInstanceError`.
  return replyOf(
    () => adapter(addressed).catch((error: AxiosError) => Promise.reject(ours ?? error)),
    config,
    sending,
  );
}
