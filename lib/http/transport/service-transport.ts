import type { Attempt } from '../../engine/index.js';
import type { RemoteCallError } from '../../errors.js';
import type { HeaderSource } from '../../services/service-options.js';
import type {
  ClientRequest,
  ClientResponse,
  SendRequest,
} from '../../services/transport-options.js';
import { PRIORITY_HEADER } from '../../wire-headers.js';
import type { HeaderHooks } from '../header-hooks.js';
import { headersFrom, setHeaders, type RequestHeaders } from '../request-headers.js';
import { authorised, intercepted, type Intercept } from './layers.js';
import { Sending, statusError } from './sending.js';
import type { Tokens } from './tokens.js';
import type { Reading, Transport } from './transport.js';
import { WireRequest, type Wire } from './wire-request.js';

export interface TransportParts {
  readonly wire: Wire;
  /** Later ones outrank earlier ones. */
  readonly headerSources: readonly (HeaderSource | undefined)[];
  readonly hooks: HeaderHooks;
  readonly interceptors: readonly Intercept[];
  readonly tokens: Tokens | undefined;
}

/** A request passes the interceptors, then the token layer, then undici or the user's axios. */
export class ServiceTransport implements Transport {
  /** Absent if a function supplies some. */
  private readonly fixedHeaders: RequestHeaders | undefined = undefined;

  constructor(readonly parts: TransportParts) {
    const sources = parts.headerSources;
    if (sources.every((source) => typeof source !== 'function')) {
      this.fixedHeaders = {};
      for (const source of sources) setHeaders(this.fixedHeaders, source);
    }
  }

  headers(): RequestHeaders | Promise<RequestHeaders> {
    // Adding to a spread copy is several times slower in V8.
    return this.fixedHeaders
      ? Object.assign({}, this.fixedHeaders)
      : headersFrom(this.parts.headerSources);
  }

  async send(request: ClientRequest, attempt: Attempt, reading: Reading): Promise<ClientResponse> {
    const { command, options } = attempt;
    const sending = new Sending(attempt, undefined, attempt, command.key, options.idempotent);
    try {
      const response = await this.sendOverUndici(request, sending, reading);
      if (sending.wasRefused(response)) throw sending.errorFor(response, this.parts.wire.clock);
      return response;
    } catch (error) {
      if (!sending.arrived) attempt.sentNothing();
      throw error;
    }
  }

  errorFor(response: ClientResponse, attempt: Attempt): RemoteCallError {
    return statusError(attempt.command.key, response, this.parts.wire.clock);
  }

  sendOverUndici(
    request: ClientRequest,
    sending: Sending,
    reading: Reading,
  ): Promise<ClientResponse> {
    const { wire } = this.parts;
    return this.sendOver(
      (ready) => new WireRequest(wire, ready, sending, reading).send(),
      request,
      sending,
    );
  }

  /** @param carry Balances the request and puts it on the wire. */
  sendOver(carry: SendRequest, request: ClientRequest, sending: Sending): Promise<ClientResponse> {
    const { wire, hooks, interceptors, tokens } = this.parts;
    if (wire.service !== undefined) {
      const { priority } = sending;
      if (priority !== 'normal') request.headers[PRIORITY_HEADER] ??= priority;
      hooks.apply(request.headers);
    }
    const send: SendRequest = tokens ? (next) => authorised(tokens, next, sending, carry) : carry;
    return interceptors.length > 0 ? intercepted(interceptors, request, send) : send(request);
  }
}
