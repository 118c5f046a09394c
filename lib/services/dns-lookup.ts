import dns from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import type { InstanceSource } from './instance-source.js';
import type { Address } from './instance.js';
import { namesToTry } from './search-domains.js';

const QUERY_LIMITS = { timeout: 1000, tries: 2 };

/** `port` is absent for an SRV record. */
export function parseDnsName(text: string): { name: string; port?: number } | undefined {
  const [, name, port] = /^([\w.-]+)(?::(\d+))?$/.exec(text) ?? [];
  if (name === undefined) return undefined;
  if (port === undefined) return isIPv4(name) ? undefined : { name };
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

/** The records of the first name on the search list that has any. */
async function search<T>(name: string, resolve: (name: string) => Promise<T[]>): Promise<T[]> {
  const names = await namesToTry(name);
  const refusals: unknown[] = [];
  for (const full of names) {
    const records = await resolve(full).catch((error: NodeJS.ErrnoException) => {
      refusals.push(error);
      return noneIfRefused(error);
    });
    if (records.length > 0) return records;
  }
  if (refusals.length === names.length) throw refusals[0];
  return [];
}

/** Asks the operating system, so the hosts file and search domains count. One family only. */
async function systemIpsOf(name: string): Promise<string[]> {
  const found = await dns.lookup(name, { all: true }).catch(noneIfAbsent);
  const v4 = found.filter(({ family }) => family === 4).map(({ address }) => address);
  return v4.length > 0 ? v4 : found.map(({ address }) => `[${address}]`);
}

/** Finds a service's instances in A, AAAA or SRV records. */
export class DnsLookup implements InstanceSource {
  readonly refreshInterval: number = 10_000;
  private readonly resolver = new dns.Resolver(QUERY_LIMITS);
  /** Neither `dnsServers` nor `dns.setServers` has named others. */
  private readonly usesSystemServers: boolean;
  private readonly scheme: string;
  private lastFound: Address[] = [];

  constructor(
    private readonly record: string,
    servers: readonly string[] | undefined,
    hasTls: boolean,
  ) {
    this.usesSystemServers =
      servers === undefined && dns.getServers().join() === this.resolver.getServers().join();
    this.resolver.setServers(servers ?? dns.getServers());
    this.scheme = hasTls || record.startsWith('_https.') ? 'https' : 'http';
  }

  async lookup(): Promise<Address[]> {
    const { name, port } = parseDnsName(this.record)!;
    if (port === undefined) return this.targetsOf(name);
    const ips =
      this.usesSystemServers || isIPv4(name)
        ? await systemIpsOf(name)
        : await search(name, (full) => this.ipsOf(full));
    return ips.map((ip) => this.addressOf(ip, name, port));
  }

  cancel(): void {
    this.resolver.cancel();
  }

  private async targetsOf(record: string): Promise<Address[]> {
    const records = await search(record, (full) =>
      this.resolver.resolveSrv(full).catch(noneIfAbsent),
    );
    const serviceHost = record.replace(/^(_[^.]*\.)+|\.$/g, '');
    // An empty target is the root, by which a record says that the service is not offered.
    const targets = records.filter((target) => target.name !== '');
    const failures: unknown[] = [];
    const found = targets.map(async ({ name, port, priority, weight }) => {
      try {
        const ips = await this.ipsOf(name);
        return ips.map((ip) => ({
          ...this.addressOf(ip, name, port),
          priority,
          weight: weight / ips.length,
          serviceHost,
        }));
      } catch (error) {
        // One target that cannot be looked up must not cost callers the others.
        failures.push(error);
        return this.lastFound.filter(({ host }) => host === `${name}:${port}`);
      }
    });
    const addresses = (await Promise.all(found)).flat();
    if (failures.length > 0 && failures.length === targets.length) throw failures[0];
    return (this.lastFound = addresses);
  }

  private addressOf(ip: string, name: string, port: number): Address {
    const { origin } = new URL(`${this.scheme}://${ip}:${port}`);
    return { origin, basePath: '', host: `${name.replace(/\.$/, '')}:${port}` };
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
