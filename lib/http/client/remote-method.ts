import {
  claimWrite,
  errorClassOf,
  parseRetryAfter,
  standIn,
  type Attempt,
} from '../../engine/index.js';
import { RemoteCallError, type RemoteFailure } from '../../errors.js';
import { balance } from '../../services/balance.js';
import type { ServiceDirectory } from '../../services/service-directory.js';
import type { HeaderSource } from '../../services/service-options.js';
import type { Service } from '../../services/service.js';
import type { Connections } from '../connections.js';
import type { HeaderHooks } from '../header-hooks.js';
import { headersFrom, setHeaders, type RequestHeaders } from '../request-headers.js';
import { addHeaderArguments, pathOf, payloadOf } from './build-request.js';
import type { ClientSettings, ErrorMapper } from './client-options.js';
import { ClientRequest, type Endpoint } from './client-request.js';
import { ACCEPT_ENCODING, decodeBody, decompress } from './decode-reply.js';
import { TooLargeError, type Exchange } from './exchange.js';
import { redirectOf } from './redirect.js';
import type { Route } from './route.js';
import { unsendable } from './unsendable.js';

const DEFAULT_MAX_RESPONSE_SIZE = 64 * 2 ** 20;
const MOST_REDIRECTS = 5;
const DEFAULT_HEADERS = { accept: 'application/json, */*', 'accept-encoding': ACCEPT_ENCODING };

function failure(attempt: Attempt, details: RemoteFailure): RemoteCallError {
  return new RemoteCallError(attempt.command.key, details);
}

/** A socket error's message names the address, so only its code is passed on. */
function errorWithoutReply({ attempt, started }: ClientRequest, { error }: Exchange): unknown {
  if (attempt.aborted) return attempt.reason;
  if (!started) attempt.sentNothing();
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === 'UND_ERR_INVALID_ARG' || code === 'UND_ERR_NOT_SUPPORTED')
    return unsendable(message);
  const reason = error instanceof TooLargeError ? message : (code ?? errorClassOf(error));
  return failure(attempt, { reason, started });
}

/** The body of one method of a client. */
export class RemoteMethod implements Endpoint {
  readonly method: string;
  readonly maxResponseSize: number;
  private readonly mapError: ErrorMapper | undefined;
  private readonly headerSources: (HeaderSource | undefined)[];
  /** Absent if a function supplies some. */
  private readonly fixedHeaders: RequestHeaders | undefined = undefined;

  constructor(
    private readonly route: Route,
    client: ClientSettings,
    readonly service: Service,
    readonly connections: Connections,
    private readonly hooks: HeaderHooks,
    private readonly directory: ServiceDirectory,
  ) {
    const { headers, maxResponseSize = DEFAULT_MAX_RESPONSE_SIZE } = service.settings;
    const sources = [DEFAULT_HEADERS, headers, client.headers, route.fixedHeaders];
    this.method = route.method;
    this.maxResponseSize = client.maxResponseSize ?? maxResponseSize;
    this.mapError = client.mapError;
    this.headerSources = sources;
    if (sources.every((source) => typeof source !== 'function')) {
      this.fixedHeaders = {};
      for (const source of sources) setHeaders(this.fixedHeaders, source);
    }
  }

  async invoke(args: unknown[], attempt: Attempt): Promise<unknown> {
    const { route, fixedHeaders } = this;
    const path = pathOf(route, args);
    const headers = fixedHeaders ? { ...fixedHeaders } : await headersFrom(this.headerSources);
    addHeaderArguments(headers, route, args);
    this.hooks.apply(headers);
    const payload = payloadOf(route, args, headers);
    const body = payload instanceof Promise ? await payload : payload;

    const request = new ClientRequest(attempt, this, path, headers, body);
    const isPost = this.method === 'POST' || this.method === 'PATCH';
    const giveBack = isPost ? claimWrite(attempt.writeGuards, 'post') : undefined;
    let exchange = await balance(this.service, request).catch((error: unknown) => {
      giveBack?.();
      attempt.sentNothing();
      throw error;
    });
    if (!request.started) giveBack?.();
    let redirect = redirectOf(exchange, this.service, this.directory);
    for (let followed = 0; redirect !== undefined && followed < MOST_REDIRECTS; followed++) {
      exchange = await request.send(redirect.request, redirect.service);
      redirect = redirectOf(exchange, redirect.service, this.directory);
    }
    const status = exchange.ending;
    if (typeof status !== 'number') throw errorWithoutReply(request, exchange);

    const { 'content-type': type = '', 'content-encoding': encoding } = exchange.headers;
    let bytes = exchange.body;
    let decoded: unknown;
    try {
      if (encoding && bytes.length > 0)
        bytes = await decompress(bytes, String(encoding), this.maxResponseSize);
      decoded = decodeBody(bytes, String(type));
    } catch (error) {
      if (status < 300) throw failure(attempt, { reason: (error as Error).message });
      // The status still says whose fault it is.
      decoded = bytes;
    }
    if (status < 300) return decoded;
    const retryAfter = parseRetryAfter(
      exchange.headers['retry-after'],
      this.service.clock.wallTime(),
    );
    throw await this.map(failure(attempt, { upstream: { status, body: decoded }, retryAfter }));
  }

  private async map(real: RemoteCallError): Promise<unknown> {
    let mapped: unknown;
    try {
      mapped = (await this.mapError?.(real as Parameters<ErrorMapper>[0])) ?? real;
    } catch (thrown) {
      mapped = thrown;
    }
    if (mapped !== real) standIn(mapped, real);
    return mapped;
  }
}
