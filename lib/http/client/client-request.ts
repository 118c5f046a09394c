import type { Dispatcher } from 'undici';
import type { Attempt } from '../../engine/index.js';
import type { BalancedRequest } from '../../services/balance.js';
import type { Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';
import type { Connections } from '../connections.js';
import { headersFor, type RequestHeaders } from '../request-headers.js';
import type { Payload } from './build-request.js';
import { Exchange } from './exchange.js';

/** What all the requests of one client's method have in common. */
export interface Endpoint {
  readonly service: Service;
  readonly connections: Connections;
  readonly method: string;
  readonly maxResponseSize: number;
}

/** One attempt's request, which may go to several instances and follow redirects. */
export class ClientRequest implements BalancedRequest<Exchange> {
  private last: Exchange | undefined = undefined;
  private sentEarlier: boolean = false;

  constructor(
    readonly attempt: Attempt,
    private readonly endpoint: Endpoint,
    private readonly path: string,
    private readonly headers: RequestHeaders,
    private readonly body: Payload,
  ) {}

  /** Whether anything of this attempt may have reached a server. */
  get started(): boolean {
    return this.sentEarlier || this.last?.sent === true;
  }

  resendable(): 'always' | 'unsent' {
    return this.attempt.options.idempotent ? 'always' : 'unsent';
  }

  sendTo(address: Address, now: number): Promise<Exchange> {
    const { service, method } = this.endpoint;
    const request = {
      origin: address.origin,
      path: address.basePath + this.path,
      method,
      headers: headersFor(address, this.headers, this.attempt.deadlineAt(now) - now),
      body: this.body,
      servername: service.settings.tls?.servername,
    };
    return this.send(request, service);
  }

  stopConnecting(): void {
    this.last?.stopConnecting();
  }

  send(request: Dispatcher.DispatchOptions, service: Service | undefined): Promise<Exchange> {
    const { connections, maxResponseSize } = this.endpoint;
    this.sentEarlier ||= this.last?.sent === true;
    this.last = new Exchange(request, maxResponseSize);
    return this.last.run(connections.dispatcherFor(service), this.attempt);
  }
}
