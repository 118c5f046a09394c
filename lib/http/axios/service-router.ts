import { Injectable } from '@nestjs/common';
import type {
  AxiosAdapter,
  AxiosInstance,
  AxiosRequestConfig,
  AxiosRequestTransformer,
  AxiosResponse,
  AxiosStatic,
  InternalAxiosRequestConfig,
} from 'axios';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { Scope } from '../../engine/index.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import { abortableOf, NEVER_ABORTED } from '../transport/abortable.js';
import { isJsonText, isStaleType, isStream } from '../transport/forwarding.js';
import { isIdempotent } from '../transport/methods.js';
import { Sending } from '../transport/sending.js';
import { Transports } from '../transport/transports.js';
import { Agents } from './agents.js';
import { ownHeadersOf } from './axios-call.js';
import { replyOf } from './axios-reply.js';
import { HttpServiceHook } from './http-service-hook.js';
import { sendToService } from './send-to-service.js';

type AdapterChoice = AxiosRequestConfig['adapter'];
type RedirectHook = AxiosRequestConfig['beforeRedirect'];

/** An interceptor that retries hands back a config whose adapter is already one of ours. */
const UNDERLYING = Symbol('underlying adapter');
type OurAdapter = AxiosAdapter & { [UNDERLYING]?: AdapterChoice };

function urlOf(axios: AxiosStatic, config: AxiosRequestConfig): URL | null {
  const { url, baseURL, allowAbsoluteUrls } = config;
  // An instance with no defaults, since the parameters are added later.
  const full = baseURL ? new axios.Axios({}).getUri({ url, baseURL, allowAbsoluteUrls }) : url;
  return full === undefined ? null : URL.parse(full);
}

function adapterOf(axios: AxiosStatic, choice: AdapterChoice, config: object): AxiosAdapter {
  return (axios.getAdapter as (...args: unknown[]) => AxiosAdapter)(choice, config);
}

/** Another host gets the request as it is. The calls around it only learn whether it has written. */
async function sendElsewhere(
  adapter: AxiosAdapter,
  config: InternalAxiosRequestConfig,
  sending: Sending,
): Promise<AxiosResponse> {
  sending.streamUsed = isStream(config.data);
  const settleClaim = sending.claim(config.method!.toUpperCase(), sending.streamUsed);
  const beforeRedirect: RedirectHook = (options, ...details) => {
    sending.redirectedTo = options.href as string;
    config.beforeRedirect?.(options, ...details);
  };
  const reply = await replyOf(() => adapter({ ...config, beforeRedirect }), config, sending);
  sending.arrived = reply.ending !== 'unsent';
  settleClaim?.();
  return reply.unwrap();
}

/**
 * Sends `HttpService` requests for `http://<service>/...` through the transport. It works as an
 * axios adapter, so interceptors run once however many instances a request visits.
 */
@Injectable()
export class ServiceRouter {
  constructor(
    hook: HttpServiceHook,
    private readonly directory: ServiceDirectory,
    private readonly transports: Transports,
    private readonly agents: Agents,
    private readonly registry: CommandRegistry,
  ) {
    hook.router = (config, instance, axios, scope) =>
      directory.all.length > 0 || scope?.writeGuards !== undefined
        ? this.route(config, instance, axios, scope)
        : config;
  }

  private route(
    given: AxiosRequestConfig | undefined,
    { defaults }: AxiosInstance,
    axios: AxiosStatic,
    scope: Scope | undefined,
  ): AxiosRequestConfig {
    const chosen = given?.adapter ?? defaults.adapter;
    const underlying = (chosen as OurAdapter | undefined)?.[UNDERLYING] ?? chosen;
    // What a body sends after its abort is bound by neither its deadline nor its budget.
    const attempt = scope?.attempt?.aborted === false ? scope.attempt : undefined;
    const guards = scope?.writeGuards;

    const adapter: OurAdapter = (config) => {
      const url = urlOf(axios, config);
      const service = url ? this.directory.find(url.hostname) : undefined;
      if (service === undefined && guards === undefined)
        return adapterOf(axios, underlying, config)(config);

      const method = config.method!.toUpperCase();
      const sending = new Sending(
        attempt,
        scope,
        config.signal ? abortableOf(config.signal as AbortSignal) : NEVER_ABORTED,
        `${attempt?.command.key ?? ''} ${method}`,
        isIdempotent(method, attempt, service, this.registry),
      );
      sending.writeGuards = guards;
      sending.timeout = config.timeout || Infinity;
      if (service === undefined)
        return sendElsewhere(adapterOf(axios, underlying, config), config, sending);

      const transport = this.transports.of(service);
      // Of axios's own adapters, only this one can send over a dispatcher.
      const needsHttp = transport.parts.wire.dispatcher && typeof underlying !== 'function';
      const adapter = adapterOf(axios, needsHttp ? 'http' : underlying, config);
      const call = {
        axios,
        service,
        url: url!,
        config,
        adapter,
        ownHeaders: ownHeadersOf(config, url!),
      };
      return sendToService(call, sending, transport, this.agents);
    };
    adapter[UNDERLYING] = underlying;
    const beforeRedirect = this.guardRedirects(given?.beforeRedirect ?? defaults.beforeRedirect);
    const transforms = given?.transformRequest ?? defaults.transformRequest ?? [];
    const transformRequest = [this.typeCheckerFor(axios)].concat(transforms);
    return { ...given, adapter, beforeRedirect, transformRequest };
  }

  /** Axios encodes a body as its content type says, so a stale type must go before that. */
  private typeCheckerFor(axios: AxiosStatic): AxiosRequestTransformer {
    const { directory } = this;
    return function (data: unknown, headers) {
      const isStale = isStaleType(headers.get('content-type'), data ?? undefined);
      if (!isStale || !directory.find(urlOf(axios, this)?.hostname ?? '')) return data;
      if (isJsonText(data)) headers.set('content-type', 'application/json');
      else headers.delete('content-type');
      return data;
    };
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
}
