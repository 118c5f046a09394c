import { Stream, type Readable } from 'node:stream';
import { getGlobalDispatcher, type Dispatcher } from 'undici';
import { causeOf, errorClassOf } from '../../engine/index.js';
import type { RemoteCallError } from '../../errors.js';
import { balance } from '../../services/balance.js';
import type { BalancedRequest } from '../../services/balanced-request.js';
import type { Address } from '../../services/instance.js';
import type { ServiceDirectory } from '../../services/service-directory.js';
import type { Service } from '../../services/service.js';
import type { ClientRequest, ClientResponse } from '../../services/transport-options.js';
import { headersFor } from '../request-headers.js';
import { ofAnyUndici } from './any-undici.js';
import type { Connections } from './connections.js';
import { ACCEPT_ENCODING, codecOf, decompressStream, type Decompressor } from './decompress.js';
import { Exchange, type AnyDispatcher, type ExchangeLimits } from './exchange.js';
import { BadReplyError, isUnsendable } from './failures.js';
import { redirectOf } from './redirect.js';
import type { Sending } from './sending.js';
import type { Reading } from './transport.js';

/** What all the requests of one transport have in common. */
export interface Wire extends ExchangeLimits {
  /** Absent for hosts that are called directly. */
  readonly service: Service | undefined;
  /** A stub's or the user's, in place of our connections. */
  readonly dispatcher: AnyDispatcher | undefined;
  readonly connections: Connections;
  readonly directory: ServiceDirectory;
  readonly decompressor: Decompressor;
}

/** Other hosts are reached as `fetch` would reach them, through a global proxy if there is one. */
const GLOBAL_DISPATCHER = ofAnyUndici({
  dispatch: (request, handler) => getGlobalDispatcher().dispatch(request, handler),
});

/** One request through undici, which may go to several instances and follow redirects. */
export class WireRequest implements BalancedRequest<Exchange> {
  private last: Exchange | undefined = undefined;
  private address: Address | undefined = undefined;

  constructor(
    private readonly wire: Wire,
    private readonly request: ClientRequest,
    private readonly sending: Sending,
    private readonly reading: Reading,
  ) {}

  get attempt(): Sending['attempt'] {
    return this.sending.attempt;
  }

  get operation(): string {
    return this.sending.operation;
  }

  async send(): Promise<ClientResponse> {
    const { wire, sending } = this;
    this.prepare();
    sending.redirectedTo = undefined;
    const settleClaim = sending.claim(this.request.method, this.request.body instanceof Stream);
    let exchange: Exchange;
    try {
      exchange = await (wire.service
        ? balance(wire.service, this)
        : this.sendTo(sending.address!, wire.clock.now(), false, false));
    } finally {
      settleClaim?.();
    }
    if (typeof exchange.ending !== 'number' || exchange.ending >= 300)
      exchange = await this.followRedirects(exchange);
    const status = exchange.ending;
    if (typeof status !== 'number') throw this.errorWithoutReply(exchange);
    sending.statusText = exchange.statusText;
    sending.shed = exchange.shed;

    const { headers } = exchange;
    let body: unknown;
    try {
      if (headers['content-encoding'] === undefined) body = exchange.stream ?? exchange.bytes;
      else body = await this.decompress(exchange);
      if (exchange.stream === undefined)
        body = this.reading.decode(body as Buffer, headers, status);
    } catch (error) {
      if (sending.abortable.aborted) throw sending.abortable.reason;
      if (status < 300) throw sending.failure((error as Error).message);
      // The status still says whose fault it is.
      body ??= exchange.bytes;
    }
    return { status, headers, body };
  }

  resendable(): 'always' | 'unsent' | 'never' {
    return this.sending.resendable();
  }

  sendTo(address: Address, now: number, _: boolean, newConnection: boolean): Promise<Exchange> {
    const { service } = this.wire;
    const { method, path, headers, body } = this.request;
    this.address = address;
    const options = {
      origin: address.origin,
      path: address.basePath + path,
      method,
      headers: service ? headersFor(address, headers, this.sending.timeLeft(now)) : headers,
      body,
      servername: service?.settings.tls?.servername,
    };
    return this.exchange(options, service, address, now, newConnection);
  }

  stopConnecting(): void {
    this.last?.stopConnecting();
  }

  private prepare(): void {
    const { headers, body } = this.request;
    // Part of a compressed body could not be unpacked.
    headers['accept-encoding'] ??= headers.range === undefined ? ACCEPT_ENCODING : 'identity';
    if (!(body instanceof Stream)) {
      if (headers['content-length'] !== undefined) delete headers['content-length'];
    } else if (body.readableEnded || body.destroyed) {
      throw this.sending.unsendable('its body is a stream that has ended or failed');
    }
  }

  private async exchange(
    options: Dispatcher.DispatchOptions,
    service: Service | undefined,
    address: Address,
    now: number,
    newConnection: boolean,
  ): Promise<Exchange> {
    const { wire, sending } = this;
    const streamErrorOf = this.reading.streamed
      ? (error: unknown) => this.failure(error)
      : undefined;
    const { idleTimeout } = sending;
    const limits = idleTimeout === undefined ? wire : { ...wire, idleTimeout };
    const exchange = (this.last = new Exchange(options, limits, streamErrorOf));
    const given = sending.dispatcher ?? wire.dispatcher;
    if (given !== undefined || service === undefined) {
      // Only its owner knows which connections it reuses.
      exchange.reused = true;
      await exchange.run(given ?? GLOBAL_DISPATCHER, sending.abortable);
    } else {
      const pools = wire.connections.poolsOf(service);
      const generation = pools.get(address, now, newConnection);
      exchange.reused = generation.used;
      await exchange.run(generation.pool, sending.abortable);
      if (typeof exchange.ending === 'number')
        pools.noteReply(generation, exchange.draining !== undefined);
    }
    sending.arrived ||= exchange.sent && !exchange.shed;
    sending.streamUsed ||= exchange.upload?.began === true;
    return exchange;
  }

  private async followRedirects(first: Exchange): Promise<Exchange> {
    const { wire, sending } = this;
    let exchange = first;
    let { service } = wire;
    for (let followed = 0; followed < sending.mostRedirects; followed++) {
      const redirect = redirectOf(exchange, service, wire.directory);
      if (redirect === undefined) break;
      ({ service } = redirect);
      sending.redirectedTo = redirect.url;
      const address = { ...this.address!, origin: String(redirect.request.origin) };
      exchange = await this.exchange(redirect.request, service, address, wire.clock.now(), false);
    }
    return exchange;
  }

  private async decompress({ headers, stream, bytes }: Exchange): Promise<Buffer | Readable> {
    const encoding = String(headers['content-encoding']);
    const isEmpty = stream ? stream.complete && stream.readableLength === 0 : bytes.length === 0;
    if (isEmpty || /^(identity)?$/i.test(encoding)) return stream ?? bytes;
    const codec = codecOf(encoding);
    // A stream's reader has the header, and may know the encoding.
    if (codec === undefined && stream !== undefined) return stream;
    if (codec === undefined) throw new BadReplyError('the reply has an unknown content encoding');
    const { decompressor, maxResponseSize } = this.wire;
    const body = stream
      ? decompressStream(stream, codec)
      : await decompressor.unpack(bytes, codec, maxResponseSize, this.sending.abortable);
    delete headers['content-encoding'];
    delete headers['content-length'];
    return body;
  }

  private errorWithoutReply({ error, sourceFailed }: Exchange): unknown {
    const { sending } = this;
    if (sending.abortable.aborted) return sending.abortable.reason;
    if (sourceFailed) return sending.sourceFailure(error);
    return isUnsendable(error) ? sending.unsendable((error as Error).message) : this.failure(error);
  }

  /** A socket error's message names the address, so only its code is passed on. */
  private failure(error: unknown): RemoteCallError {
    return this.sending.failure(
      error instanceof BadReplyError ? error.message : (causeOf(error) ?? errorClassOf(error)),
    );
  }
}
