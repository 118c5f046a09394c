import type { Attempt } from '../../engine/index.js';
import type { RemoteCallError } from '../../errors.js';
import type { ClientRequest, ClientResponse } from '../../services/transport-options.js';
import type { RequestHeaders } from '../request-headers.js';

/** How a caller wants its replies. Make one for each method, not for each request. */
export interface Reading {
  /** Whether a 2xx resolves at its headers, with a `Readable` body. Others are always read whole. */
  readonly streamed: boolean;
  /**
   * Turns a reply that was read whole and decompressed into its body. If it throws, a 2xx fails
   * with the error's message as its reason, and any other status keeps its bytes.
   */
  decode(bytes: Buffer, headers: ClientResponse['headers'], status: number): unknown;
}

/** For callers that decode by themselves. */
export const UNDECODED: Reading = { streamed: true, decode: (bytes) => bytes };

/** Sends requests to one service: interceptors, tokens, balancing, failover and redirects. */
export interface Transport {
  /** A new object with the service's `headers` and then the client's. */
  headers(): RequestHeaders | Promise<RequestHeaders>;
  /**
   * Resolves for any status but a shed 503, which is an `OverloadedError`. With no usable reply it
   * rejects with a `RemoteCallError`, a `NoInstanceError` or the reason of the attempt's abort.
   * It may change `request.headers`.
   */
  send(request: ClientRequest, attempt: Attempt, reading: Reading): Promise<ClientResponse>;
  /** The error that stands for a reply's status, with `upstream` and `retryAfter`. */
  errorFor(response: ClientResponse, attempt: Attempt): RemoteCallError;
}
