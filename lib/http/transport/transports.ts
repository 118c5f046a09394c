import { Injectable } from '@nestjs/common';
import { Engine } from '../../engine/index.js';
import { Mistakes } from '../../options/mistakes.js';
import { ServiceDirectory } from '../../services/service-directory.js';
import type { HeaderSource } from '../../services/service-options.js';
import type { Service } from '../../services/service.js';
import type {
  ClientInterceptor,
  TokenSource,
  TransportSettings,
} from '../../services/transport-options.js';
import { HeaderHooks } from '../header-hooks.js';
import { ofAnyUndici } from './any-undici.js';
import { Connections } from './connections.js';
import { Decompressor } from './decompress.js';
import { Providers } from './providers.js';
import { ServiceTransport } from './service-transport.js';
import { Tokens } from './tokens.js';
import type { Transport } from './transport.js';

const DEFAULT_MAX_RESPONSE_SIZE = 64 * 2 ** 20;
const DEFAULT_IDLE_TIMEOUT = 30_000;

type OwnSettings = TransportSettings & { readonly headers?: HeaderSource };

/** Makes the transports of one application, from a service's options and a client's. */
@Injectable()
export class Transports {
  private readonly shared = new Map<Service | undefined, ServiceTransport>();
  /** By source, so that all who name one share its token. */
  private readonly tokens = new Map<unknown, Tokens>();

  constructor(
    private readonly engine: Engine,
    private readonly directory: ServiceDirectory,
    private readonly connections: Connections,
    private readonly hooks: HeaderHooks,
    private readonly providers: Providers,
    mistakes: Mistakes,
  ) {
    for (const { name, settings } of directory.configured.values())
      this.check(settings, (what) => mistakes.add('ResilienceModule', `services.${name}.${what}`));
  }

  /** For a client, whose own options outrank the service's. */
  open(service: Service, own: OwnSettings, where: string, mistakes: Mistakes): Transport {
    this.check(own, (what) => mistakes.add(where, what));
    return this.create(service, own);
  }

  /** With the service's options alone. With no service: for hosts that are called directly. */
  of(service: Service | undefined): ServiceTransport {
    let transport = this.shared.get(service);
    if (transport === undefined) this.shared.set(service, (transport = this.create(service, {})));
    return transport;
  }

  private create(service: Service | undefined, own: OwnSettings): ServiceTransport {
    const inherited: OwnSettings = service?.settings ?? {};
    const { auth, dispatcher, idleTimeout, maxResponseSize } = { ...inherited, ...own };
    const stub = service && this.directory.stubFor(service.name);
    return new ServiceTransport({
      wire: {
        service,
        dispatcher: stub ?? (dispatcher && ofAnyUndici(dispatcher)),
        connections: this.connections,
        directory: this.directory,
        decompressor: new Decompressor(),
        clock: this.engine.clock,
        idleTimeout: idleTimeout ?? DEFAULT_IDLE_TIMEOUT,
        maxResponseSize: maxResponseSize ?? DEFAULT_MAX_RESPONSE_SIZE,
      },
      headerSources: [inherited.headers, own.headers],
      hooks: this.hooks,
      interceptors: [...(inherited.interceptors ?? []), ...(own.interceptors ?? [])].map((given) =>
        this.providers.methodOf<ClientInterceptor, 'intercept'>(given, 'intercept'),
      ),
      tokens: auth && this.tokensOf(auth, service!.name),
    });
  }

  private tokensOf(auth: NonNullable<TransportSettings['auth']>, name: string): Tokens {
    let tokens = this.tokens.get(auth);
    if (tokens === undefined) {
      const fetchToken = this.providers.methodOf<TokenSource, 'fetchToken'>(auth, 'fetchToken');
      this.tokens.set(auth, (tokens = new Tokens(name, fetchToken, this.engine)));
    }
    return tokens;
  }

  private check({ auth, interceptors = [] }: TransportSettings, add: (what: string) => void): void {
    const note = (option: string, given: unknown, method: string): void => {
      const name = this.providers.missing(given, method);
      if (name !== undefined) add(`${option} ${name} is not a provider of any module`);
    };
    note('auth', auth, 'fetchToken');
    for (const given of interceptors) note('interceptors', given, 'intercept');
  }
}
