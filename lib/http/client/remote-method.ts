import { standIn, type Attempt } from '../../engine/index.js';
import type { ClientRequest, ClientResponse } from '../../services/transport-options.js';
import { setHeaders } from '../request-headers.js';
import type { Reading, Transport } from '../transport/transport.js';
import { addHeaderArguments, bodyOf, pathOf } from './build-request.js';
import type { ErrorMapper } from './client-options.js';
import { ACCEPT, decodeBody } from './decode-reply.js';
import { encodeBody, isForOtherBodies } from './encode-body.js';
import { decodeAndKeep, passThrough } from './passed-through.js';
import { applySchema } from './reply-schema.js';
import type { ReplyShape } from './reply.decorators.js';
import type { Route } from './route.js';

/** What the methods of one client have in common. */
export interface Endpoint {
  readonly transport: Transport;
  readonly mapError: ErrorMapper | undefined;
  readonly passThrough: readonly number[];
}

/** One attempt of a client's method: arguments into a request, and the reply into a value. */
export class RemoteMethod {
  private readonly reading: Reading;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly route: Route,
    private readonly shape: ReplyShape,
  ) {
    this.reading = {
      streamed: shape.isStreamed,
      decode: (bytes, headers, status) =>
        (endpoint.passThrough.includes(status) ? decodeAndKeep : decodeBody)(bytes, headers),
    };
  }

  async invoke(args: unknown[], attempt: Attempt): Promise<unknown> {
    const { route } = this;
    const { transport } = this.endpoint;
    let request: ClientRequest;
    try {
      const path = pathOf(route, args);
      const given = bodyOf(route, args);
      // An `await` costs a turn, so only a promise gets one.
      const common = transport.headers();
      const headers = common instanceof Promise ? await common : common;
      if (isForOtherBodies(headers['content-type'], given)) delete headers['content-type'];
      setHeaders(headers, route.fixedHeaders);
      addHeaderArguments(headers, route, args, given);
      headers.accept ??= ACCEPT;
      const encoded = encodeBody(given, headers);
      const body = encoded instanceof Promise ? await encoded : encoded;
      request = { method: route.method, path, headers, body };
    } catch (error) {
      attempt.sentNothing();
      throw error;
    }

    const response = await transport.send(request, attempt, this.reading);
    if (response.status >= 300) throw await this.errorFor(response, attempt);
    const { schema, isFull } = this.shape;
    const value = schema ? applySchema(schema, response.body, attempt.command.key) : response.body;
    return isFull
      ? { status: response.status, headers: { ...response.headers }, body: await value }
      : value;
  }

  private async errorFor(response: ClientResponse, attempt: Attempt): Promise<unknown> {
    const { transport, mapError, passThrough: statuses } = this.endpoint;
    const real = passThrough(transport.errorFor(response, attempt), statuses);
    let mapped: unknown;
    try {
      mapped = (await mapError?.(real as Parameters<ErrorMapper>[0])) ?? real;
    } catch (thrown) {
      mapped = thrown;
    }
    if (mapped !== real) standIn(mapped, real);
    return mapped;
  }
}
