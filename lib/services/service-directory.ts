import { Injectable } from '@nestjs/common';
import { Engine } from '../engine/index.js';
import { Mistakes } from '../options/mistakes.js';
import { ModuleSettings } from '../options/module-settings.js';
import { suggest } from '../options/nearest.js';
import type { DiscoverySession } from './discovery.js';
import { DnsLookup } from './dns-lookup.js';
import type { InstanceSource } from './instance-source.js';
import { addressOf, type Address } from './instance.js';
import { servicesSchema, type ServiceSettings } from './service-schema.js';
import { ServiceStubs } from './service-stubs.js';
import { Service, type ServiceStatus } from './service.js';

/** This entry of `services` gives every service the options that it does not set itself. */
const EVERY_SERVICE = '*';
const HOW_TO_PLACE = 'give it urls or dns in services, a url on its client, or set discovery';

/** The services that one application calls. Names are host names, so their case does not matter. */
@Injectable()
export class ServiceDirectory {
  readonly session: DiscoverySession | undefined;
  readonly all: Service[] = [];
  readonly configured = new Map<string, { name: string; settings: ServiceSettings }>();
  private readonly byName = new Map<string, Service>();
  private readonly byFixedUrl = new Map<string, Service>();
  /** When the options cannot be read, a service that seems to be missing may not be. */
  private readonly isComplete: boolean;

  constructor(
    private readonly engine: Engine,
    { unchecked: { services, discovery } }: ModuleSettings,
    mistakes: Mistakes,
    private readonly stubs: ServiceStubs,
  ) {
    const parsed = mistakes.parse('ResilienceModule', servicesSchema, { services, discovery });
    this.isComplete = parsed !== undefined;
    this.session = parsed?.discovery?.open({ clock: engine.clock, log: engine.log });
    for (const [name, settings] of Object.entries(parsed?.services ?? {})) {
      const mistake = (what: string): void =>
        mistakes.add('ResilienceModule', `services.${name} ${what}`);
      if (settings.urls && settings.dns) mistake('has both urls and dns; keep one');
      if (name === EVERY_SERVICE && (settings.urls || settings.dns))
        mistake('cannot have urls or dns; give each service its own');
      if (settings.dnsServers && !settings.dns) mistake('has dnsServers but no dns');
      if (this.configured.has(name.toLowerCase())) mistake('is there twice, in different cases');
      this.configured.set(name.toLowerCase(), { name, settings });
    }
    for (const name of stubs.keys())
      if (!this.configured.has(name)) this.configured.set(name, { name, settings: {} });
  }

  /** Each service with its instances, as they are now. */
  list(): ServiceStatus[] {
    return this.all.map((service) => service.status());
  }

  find(host: string): Service | undefined {
    return this.byName.get(host.toLowerCase());
  }

  /** What answers for the service in a test, if anything does. */
  stubFor(name: string): ReturnType<ServiceStubs['get']> {
    return this.stubs.get(name.toLowerCase());
  }

  /** Whether sending straight to this URL would ask DNS for a service's name. */
  namesService({ hostname, origin }: URL): boolean {
    return this.find(hostname)?.hasInstanceAt(origin) === false;
  }

  /** The service at a client's fixed URL. It answers to the name too, if nothing else places it. */
  declareAt(name: string, url: string): Service {
    const id = name.toLowerCase();
    if (this.stubs.has(id)) return this.find(name) ?? this.addNamed(name, this.sourceOf(name)!);
    const settings = this.configured.get(id)?.settings ?? {};
    const service = this.byFixedUrl.get(`${id} ${url}`) ?? this.add(name, [addressOf(url)]);
    this.byFixedUrl.set(`${id} ${url}`, service);
    if (!settings.urls && !settings.dns && !this.byName.has(id)) this.byName.set(id, service);
    return service;
  }

  /** @param where The client that wants the service, for the message if nothing says where it is. */
  declare(name: string, where: string, mistakes: Mistakes): Service {
    const known = this.find(name);
    if (known !== undefined) return known;
    const source = this.sourceOf(name);
    if (source === undefined && this.isComplete) {
      const others = [...this.configured.values()].map((service) => service.name);
      const hint = this.configured.has(name.toLowerCase()) ? '' : suggest(name, others);
      mistakes.add(where, `nothing says where "${name}" is: ${HOW_TO_PLACE}${hint}`);
    }
    return this.addNamed(name, source ?? []);
  }

  /**
   * Call this once the clients have declared their services. The rest may never be called, as when
   * they come from a shared file, so one that nothing places is no mistake.
   */
  declareConfigured(): void {
    for (const { name } of this.configured.values()) {
      if (name === EVERY_SERVICE) continue;
      const { balancer, refresher } =
        this.find(name) ?? this.addNamed(name, this.sourceOf(name) ?? []);
      if (refresher === undefined && balancer.instances.length === 0)
        this.engine.log.warn(`${name} has no instances, so calls to it will fail: ${HOW_TO_PLACE}`);
    }
  }

  private addNamed(name: string, source: InstanceSource | Address[]): Service {
    const service = this.add(name, source);
    this.byName.set(name.toLowerCase(), service);
    return service;
  }

  private add(name: string, source: InstanceSource | Address[]): Service {
    const service = new Service(name, this.settingsOf(name), source, this.engine);
    this.all.push(service);
    return service;
  }

  private settingsOf(name: string): ServiceSettings {
    const { configured } = this;
    return {
      ...configured.get(EVERY_SERVICE)?.settings,
      ...configured.get(name.toLowerCase())?.settings,
    };
  }

  private sourceOf(name: string): InstanceSource | Address[] | undefined {
    const { urls, dns, dnsServers, tls } = this.settingsOf(name);
    const { session } = this;
    if (this.stubFor(name)) return [{ origin: `http://${name.toLowerCase()}`, basePath: '' }];
    if (urls) return urls.map(addressOf);
    if (dns) return new DnsLookup(dns, dnsServers, tls !== undefined);
    return (
      session && {
        refreshInterval: session.refreshInterval,
        lookup: async () => (await session.lookup(name)).map(addressOf),
      }
    );
  }
}
