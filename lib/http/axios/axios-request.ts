import type { AxiosAdapter, AxiosError, AxiosResponse, InternalAxiosRequestConfig } from 'axios';
import type { Agent } from 'node:https';
import { Stream, type Readable } from 'node:stream';
import type { Attempt } from '../../engine/index.js';
import type { BalancedRequest, Delivery, Ending } from '../../services/balance.js';
import { urlOf, type Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';
import { DEADLINE_HEADER } from '../../wire-headers.js';
import { headersFor, type RequestHeaders } from '../request-headers.js';
import { ConnectionWatch } from './connection-watch.js';

const RESETS = ['ECONNRESET', 'EPIPE'];

export interface AxiosDelivery extends Delivery {
  /** Returns or throws what axios's own adapter did. */
  unwrap(): AxiosResponse;
}

export interface AxiosRequestParts {
  readonly service: Service;
  readonly config: InternalAxiosRequestConfig;
  readonly adapter: AxiosAdapter;
  /** What follows the service's name in the URL. */
  readonly path: string;
  /** The service's. The request's own outrank them. */
  readonly headers: RequestHeaders;
  readonly httpsAgent: Agent | undefined;
  readonly deadline: number;
  readonly isIdempotent: () => boolean;
}

function endingOf(error: Partial<AxiosError>, redirected: boolean): Ending {
  const { response, config, code = '' } = error;
  if (code === 'ERR_CANCELED' || !error.isAxiosError) return 'withdrawn';
  if (response !== undefined) {
    // With a status that the caller accepts, the error can only be the body's.
    const accepted = config?.validateStatus?.(response.status) ?? true;
    return accepted ? 'reset' : response.status;
  }
  const { syscall } = (error.cause ?? {}) as { syscall?: string };
  if (code === 'ECONNREFUSED' || syscall === 'connect' || syscall === 'getaddrinfo')
    return redirected ? 'withdrawn' : 'unsent';
  if (RESETS.includes(code)) return 'reset';
  // These are axios's own refusals: of an option, a size or a chain of redirects.
  return /^ERR_(BAD|FR|INVALID|NOT)_/.test(code) ? 'withdrawn' : 'failed';
}

/** One `HttpService` request to a named service. */
export class AxiosRequest implements BalancedRequest<AxiosDelivery> {
  private redirected: boolean = false;
  private connection: ConnectionWatch | undefined = undefined;

  constructor(
    readonly attempt: Attempt | undefined,
    private readonly parts: AxiosRequestParts,
  ) {}

  resendable(): 'always' | 'unsent' | 'never' {
    const data: unknown = this.parts.config.data;
    if (data instanceof Stream || data instanceof ReadableStream) return 'never';
    return this.parts.isIdempotent() ? 'always' : 'unsent';
  }

  async sendTo(address: Address, now: number, mayMoveOn: boolean): Promise<AxiosDelivery> {
    const { adapter, config } = this.parts;
    // The caller and its interceptors see the request that they made, and can send it again.
    const delivery = (
      ending: Ending,
      response: AxiosResponse | undefined,
      unwrap: () => AxiosResponse,
    ): AxiosDelivery => {
      if (response !== undefined) response.config = config;
      const discard = (): void => void (response?.data as Partial<Readable> | null)?.destroy?.();
      return { ending, discard, unwrap };
    };
    try {
      // The request may have been given up while the service was looked up.
      config.cancelToken?.throwIfRequested();
      if (config.signal?.aborted) throw (config.signal as AbortSignal).reason;
      const addressed = this.configFor(address, now);
      this.connection = mayMoveOn ? new ConnectionWatch(addressed) : undefined;
      const response = await adapter(addressed);
      return delivery(response.status, response, () => response);
    } catch (thrown) {
      const error = (thrown ?? {}) as Partial<AxiosError>;
      if (error.isAxiosError) error.config = config;
      return delivery(endingOf(error, this.redirected), error.response, () => {
        throw thrown;
      });
    }
  }

  stopConnecting(): void {
    this.connection?.stopConnecting();
  }

  private configFor(address: Address, now: number): InternalAxiosRequestConfig {
    const { service, config, path, httpsAgent, deadline } = this.parts;
    const timeLeft = Math.min(deadline - now, config.timeout || Infinity);
    const added = headersFor(address, this.parts.headers, timeLeft);
    const headers = config.headers.concat();
    for (const [name, value] of Object.entries(added))
      headers.set(name, value, name === DEADLINE_HEADER);
    return {
      ...config,
      baseURL: undefined,
      url: urlOf(address) + path,
      headers,
      httpsAgent: httpsAgent ?? config.httpsAgent,
      beforeRedirect: (options, ...details) => {
        this.redirected = true;
        if (!service.hasInstanceAt(new URL(options.href as string).origin)) {
          const sent = options.headers as Record<string, unknown>;
          for (const name of Object.keys(sent)) if (name.toLowerCase() in added) delete sent[name];
          if (httpsAgent) options.agents = { http: config.httpAgent, https: config.httpsAgent };
        }
        config.beforeRedirect?.(options, ...details);
      },
    };
  }
}
