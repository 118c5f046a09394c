import { isIP, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';

/** Eureka's own placeholder for the registered host, in an instance's id, links and metadata. */
export const OWN_HOST = '${eureka.hostname}';

export function isHost(host: unknown): host is string {
  if (typeof host !== 'string') return false;
  return (isIP(host) !== 0 || /^[\w.-]+$/.test(host)) && URL.canParse(originOf(host, 80, false));
}

export function isPort(port: number): boolean {
  return Number.isInteger(port) && port >= 1 && port <= 65_535;
}

export function hostInUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

export function originOf(host: string, port: number, secure: boolean): string {
  return `${secure ? 'https' : 'http'}://${hostInUrl(host)}:${port}`;
}

/** This machine's IPv4 addresses, with their interfaces' names. Loopback comes last. */
export function localAddresses(): { name: string; address: string }[] {
  return Object.entries(networkInterfaces())
    .flatMap(([name, addresses = []]) => addresses.map((at) => ({ ...at, name })))
    .filter(({ family, address }) => family === 'IPv4' && !address.startsWith('169.254.'))
    .toSorted((a, b) => Number(a.internal) - Number(b.internal));
}

/** This machine's first IPv4 address that other machines can reach, or else loopback. */
export function localAddress(): string {
  return localAddresses()[0]?.address ?? '127.0.0.1';
}
