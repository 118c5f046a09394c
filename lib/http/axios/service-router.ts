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
import { scopes, type RunningAttempt } from '../../engine/scope.js';
import { balance } from '../../services/balance.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { Service } from '../../services/service.js';
import { Connections } from '../connections.js';
import { HeaderHooks } from '../header-hooks.js';
import { headersFrom } from '../request-headers.js';
import { AxiosRequest } from './axios-request.js';
import { HttpServiceHook } from './http-service-hook.js';

type AdapterChoice = AxiosRequestConfig['adapter'];

const IDEMPOTENT = ['get', 'head', 'options', 'put', 'delete', 'query'];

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
  private readonly withoutDefaults = new this.axios.Axios({});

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
    // Compensation for an aborted attempt is bound by neither its deadline nor its budget.
    const attempt = scope?.attempt?.interruption.state === 'none' ? scope.attempt : undefined;
    const deadline = attempt?.deadline ?? scope?.caller?.deadline ?? Infinity;

    const adapter: AxiosAdapter = (config) => {
      const getAdapter = this.axios.getAdapter as (...args: unknown[]) => AxiosAdapter;
      const send = getAdapter(underlying, config);
      const target = this.targetOf(config);
      return target ? this.sendBalanced(target, config, send, attempt, deadline) : send(config);
    };
    wrappedAdapters.set(adapter, underlying);
    return { ...given, adapter };
  }

  private targetOf(config: AxiosRequestConfig): { service: Service; path: string } | undefined {
    const { url, baseURL, allowAbsoluteUrls } = config;
    const full = baseURL ? this.withoutDefaults.getUri({ url, baseURL, allowAbsoluteUrls }) : url;
    if (full === undefined || !URL.canParse(full)) return undefined;
    const { hostname, pathname, search } = new URL(full);
    const service = this.directory.find(hostname);
    return service && { service, path: pathname + search };
  }

  private async sendBalanced(
    { service, path }: { service: Service; path: string },
    config: InternalAxiosRequestConfig,
    adapter: AxiosAdapter,
    attempt: RunningAttempt | undefined,
    deadline: number,
  ): Promise<AxiosResponse> {
    const headers = await headersFrom([service.settings.headers]);
    this.hooks.apply(headers);
    const request = new AxiosRequest(attempt, {
      service,
      config,
      adapter,
      path,
      headers,
      deadline,
      httpsAgent: this.connections.httpsAgentFor(service),
      isIdempotent: () =>
        IDEMPOTENT.includes(config.method!) || this.isMarkedIdempotent(service, attempt),
    });
    return (await balance(service, request)).unwrap();
  }

  /** A command that is not a POST route is idempotent by default, which says nothing of its POSTs. */
  private isMarkedIdempotent(service: Service, attempt: RunningAttempt | undefined): boolean {
    const declared = attempt && this.registry.find(attempt.series.command.key)?.declared;
    const marked =
      declared?.keyed.idempotent ?? declared?.own.idempotent ?? declared?.inherited.idempotent;
    return (marked ?? service.settings.idempotent) === true;
  }
}
