import dns from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import type { InstanceSource } from './instance-source.js';
import type { Address } from './instance.js';

const QUERY_LIMITS = { timeout: 1000, tries: 2 };

/** `port` is absent for an SRV record. */
export function parseDnsName(text: string): { name: string; port?: number } | undefined {
  const [, name, port] = /^([\w.-]+)(?::(\d+))?$/.exec(text) ?? [];
  if (name === undefined) return undefined;
  if (port === undefined) return name.startsWith('_') ? { name } : undefined;
  return Number(port) > 0 && Number(port) < 65_536 ? { name, port: Number(port) } : undefined;
}

/** That there is no such record is an answer, unlike a server that fails or is silent. */
function noneIfAbsent(error: NodeJS.ErrnoException): never[] {
  if (error.code === dns.NOTFOUND || error.code === dns.NODATA) return [];
  throw error;
}

/** A server that forwards nothing refuses the kinds of record that it lacks for a name. */
function noneIfRefused(error: NodeJS.ErrnoException): never[] {
  if (error.code === dns.REFUSED) return [];
  throw error;
}

export class DnsLookup implements InstanceSource {
  readonly refreshInterval: number = 10_000;
  private readonly resolver = new dns.Resolver(QUERY_LIMITS);
  private readonly scheme: string;
  private lastFound: Address[] = [];

  constructor(
    private readonly record: string,
    servers: readonly string[] | undefined,
    hasTls: boolean,
  ) {
    this.resolver.setServers(servers ?? dns.getServers());
    this.scheme = hasTls || record.startsWith('_https.') ? 'https' : 'http';
  }

  async lookup(): Promise<Address[]> {
    const { name, port } = parseDnsName(this.record)!;
    if (port !== undefined) return this.addressesOf(name, port, 0);
    const records = await this.resolver.resolveSrv(name).catch(noneIfAbsent);
    // An empty target is the root, by which a record says that the service is not offered.
    const targets = records.filter((target) => target.name !== '');
    const failures: unknown[] = [];
    const found = targets.map((target) =>
      this.addressesOf(target.name, target.port, target.priority).catch((error: unknown) => {
        // One target that cannot be looked up must not cost callers the others.
        failures.push(error);
        return this.lastFound.filter(({ host }) => host === `${target.name}:${target.port}`);
      }),
    );
    const addresses = (await Promise.all(found)).flat();
    if (failures.length > 0 && failures.length === targets.length) throw failures[0];
    return (this.lastFound = addresses);
  }

  cancel(): void {
    this.resolver.cancel();
  }

  private async addressesOf(name: string, port: number, priority: number): Promise<Address[]> {
    const host = `${name.replace(/\.$/, '')}:${port}`;
    return (await this.ipsOf(name)).map((ip) => ({
      origin: new URL(`${this.scheme}://${ip}:${port}`).origin,
      basePath: '',
      host,
      priority,
    }));
  }

  /** One family only, since a machine that has both would count as two instances. */
  private async ipsOf(name: string): Promise<string[]> {
    if (isIPv4(name)) return [name];
    const v4 = this.resolver.resolve4(name).catch(noneIfAbsent);
    if ((await v4.catch(noneIfRefused)).length > 0) return v4;
    const v6 = await this.resolver.resolve6(name).catch(noneIfAbsent);
    return v6.length > 0 ? v6.map((ip) => `[${ip}]`) : v4;
  }
}
