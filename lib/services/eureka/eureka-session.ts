import type { DiscoveryHost, DiscoverySession } from '../discovery.js';
import type { EurekaSettings } from './eureka-options.js';
import { EurekaServers } from './eureka-servers.js';
import { Lease } from './lease.js';
import { describeInstance } from './own-instance.js';
import { readRegistry, type Registry } from './read-registry.js';

/** With Eureka's defaults: a heartbeat, the server's read cache, and as much again to spare. */
const TIME_TO_REFILL = 90_000;

export class EurekaSession implements DiscoverySession {
  readonly refreshInterval: number;
  private readonly servers: EurekaServers;
  private readonly closed = new AbortController();
  private fetching: Promise<Registry> | undefined = undefined;
  private lease: Lease | undefined = undefined;
  private listed: ReadonlySet<string> = new Set();
  private forgottenAt: number = -Infinity;
  private withdrawal: Promise<void> | undefined = undefined;

  constructor(
    private readonly settings: EurekaSettings,
    private readonly host: DiscoveryHost,
  ) {
    this.refreshInterval = settings.refreshInterval;
    this.servers = new EurekaServers(settings.servers, host.clock);
  }

  /**
   * Reads the whole registry, as the Java client does: the server's own search by virtual address
   * is case-sensitive, and Ribbon's is not. Lookups that overlap share one request.
   */
  async lookup(service: string): Promise<string[]> {
    this.fetching ??= this.servers
      .askInTurn({ method: 'GET', path: 'apps', read: readRegistry }, this.closed.signal)
      .finally(() => (this.fetching = undefined));
    const registry = await this.fetching;
    const urls = registry.get(service.toUpperCase());
    if (this.isRefilling(registry) && urls === undefined)
      throw new Error('Eureka has lost its registrations, and this service is not back yet');
    return [...(urls ?? [])];
  }

  announce(listeningPort: number | undefined, boundTo?: string): void {
    const { register, heartbeatInterval } = this.settings;
    const { clock, log } = this.host;
    if (!register || this.lease || this.withdrawal || this.closed.signal.aborted) return;
    const port = register.port ?? listeningPort;
    if (port === undefined)
      return log.warn('Not registering with Eureka: there is no HTTP port; set register.port');
    if (port !== (listeningPort ?? port))
      log.warn(
        `Eureka will send callers to port ${port}, but this app listens on ${listeningPort}`,
      );
    const instance = describeInstance(register, port, boundTo, heartbeatInterval, clock.wallTime());
    this.lease = new Lease(instance, heartbeatInterval, this.servers, this.host);
  }

  withdraw(): Promise<void> {
    return (this.withdrawal ??= this.lease?.cancel(this.closed.signal) ?? Promise.resolve());
  }

  async close(): Promise<void> {
    this.lease?.stop();
    this.closed.abort();
  }

  /**
   * A registry that drops this live application has restarted, so its silence says nothing. For an
   * application that it does not list, the sign is that most instances have gone at once.
   */
  private isRefilling(registry: Registry): boolean {
    const now = this.host.clock.now();
    const own = this.lease?.instance.origin;
    const before = this.listed;
    const listed = new Set([...registry.values()].flatMap((urls) => [...urls]));
    const hasRestarted =
      own !== undefined && before.has(own) ? !listed.has(own) : listed.size < before.size / 2;
    if (hasRestarted) this.forgottenAt = now;
    this.listed = listed;
    return now - this.forgottenAt < TIME_TO_REFILL;
  }
}
