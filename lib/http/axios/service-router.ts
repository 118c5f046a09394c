import { HttpService } from '@nestjs/axios';
import { Injectable } from '@nestjs/common';
import type {
  AxiosAdapter,
  AxiosInstance,
  AxiosRequestConfig,
  AxiosResponse,
  AxiosStatic,
  InternalAxiosRequestConfig,
} from 'axios';
import { CommandRegistry } from '../../commands/command-registry.js';
import { scopes, type Attempt } from '../../engine/index.js';
import { balance } from '../../services/balance.js';
import { basicAuthIn } from '../../services/instance.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { Service } from '../../services/service.js';
import { Connections } from '../connections.js';
import { HeaderHooks } from '../header-hooks.js';
import { headersFrom } from '../request-headers.js';
import { AxiosRequest } from './axios-request.js';
import { HttpServiceHook } from './http-service-hook.js';

type AdapterChoice = AxiosRequestConfig['adapter'];
type RedirectHook = AxiosRequestConfig['beforeRedirect'];

interface Target {
  readonly service: Service;
  readonly url: URL;
}

const READS = ['get', 'head', 'options', 'query'];
const IDEMPOTENT_WRITES = ['put', 'delete'];

/** An interceptor that retries hands back a config whose adapter is already one of ours. */
const wrappedAdapters = new WeakMap<object, AdapterChoice>();

/**
 * Sends `HttpService` requests for `http://<service>/...` through the balancer. It works as an
 * axios adapter, so interceptors run once however many instances a request visits.
 */
@Injectable()
export class ServiceRouter {
  /** Axios has a CommonJS and an ESM build. This is the one that `@nestjs/axios` has loaded. */
  private readonly axios = new HttpService().axiosRef as AxiosStatic;

  constructor(
    hook: HttpServiceHook,
    private readonly directory: ServiceDirectory,
    private readonly connections: Connections,
    private readonly hooks: HeaderHooks,
    private readonly registry: CommandRegistry,
  ) {
    hook.router = (config, axios) =>
      directory.all.length > 0 ? this.route(config, axios) : config;
  }

  private route(given: AxiosRequestConfig | undefined, axios: AxiosInstance): AxiosRequestConfig {
    const chosen = given?.adapter ?? axios.defaults.adapter;
    const underlying = wrappedAdapters.get(chosen as object) ?? chosen;
    const scope = scopes.getStore();
    // What a body sends after its abort is bound by neither its deadline nor its budget.
    const attempt = scope?.attempt?.aborted === false ? scope.attempt : undefined;
    const deadline = scope?.deadlineAt(this.registry.engine.clock.now()) ?? Infinity;

    const adapter: AxiosAdapter = (config) => {
      const getAdapter = this.axios.getAdapter as (...args: unknown[]) => AxiosAdapter;
      const send = getAdapter(underlying, config);
      const target = this.targetOf(config);
      return target ? this.sendBalanced(target, config, send, attempt, deadline) : send(config);
    };
    wrappedAdapters.set(adapter, underlying);
    const beforeRedirect = this.guardRedirects(
      given?.beforeRedirect ?? axios.defaults.beforeRedirect,
    );
    return { ...given, adapter, beforeRedirect };
  }

  /** Axios follows redirects below the adapter, where a service's name would go to DNS. */
  private guardRedirects(own: RedirectHook): RedirectHook {
    return (options, ...details) => {
      const target = new URL(options.href as string);
      if (this.directory.namesService(target))
        throw new Error(`a redirect to the service ${target.hostname} is not followed`);
      own?.(options, ...details);
    };
  }

  private targetOf({ url, baseURL, allowAbsoluteUrls }: AxiosRequestConfig): Target | undefined {
    // An instance with no defaults, since the adapter adds the default parameters.
    const full = baseURL
      ? new this.axios.Axios({}).getUri({ url, baseURL, allowAbsoluteUrls })
      : url;
    if (full === undefined || !URL.canParse(full)) return undefined;
    const parsed = new URL(full);
    const service = this.directory.find(parsed.hostname);
    return service && { service, url: parsed };
  }

  private async sendBalanced(
    { service, url }: Target,
    config: InternalAxiosRequestConfig,
    adapter: AxiosAdapter,
    attempt: Attempt | undefined,
    deadline: number,
  ): Promise<AxiosResponse> {
    const headers = await headersFrom([
      service.settings.headers,
      { authorization: basicAuthIn(url) },
    ]);
    this.hooks.apply(headers);
    const request = new AxiosRequest(attempt, {
      service,
      config,
      adapter,
      path: url.pathname + url.search,
      headers,
      deadline,
      httpsAgent: this.connections.httpsAgentFor(service),
      isIdempotent: () =>
        READS.includes(config.method!) ||
        (this.markedIdempotent(service, attempt) ?? IDEMPOTENT_WRITES.includes(config.method!)),
    });
    return (await balance(service, request)).unwrap();
  }

  /** A command that is not a POST route is idempotent by default, which says nothing of its POSTs. */
  private markedIdempotent(service: Service, attempt: Attempt | undefined): boolean | undefined {
    const declared = attempt && this.registry.find(attempt.command.key)?.declared;
    const marked =
      declared?.keyed.idempotent ?? declared?.own.idempotent ?? declared?.inherited.idempotent;
    return (marked as boolean | undefined) ?? service.settings.idempotent;
  }
}
