import { isIP, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';

export function isHost(host: unknown): host is string {
  if (typeof host !== 'string') return false;
  return (isIP(host) !== 0 || /^[\w.-]+$/.test(host)) && URL.canParse(originOf(host, 80, false));
}

export function isPort(port: number): boolean {
  return Number.isInteger(port) && port >= 1 && port <= 65_535;
}

export function originOf(host: string, port: number, secure: boolean): string {
  return `${secure ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** This machine's first IPv4 address that other machines can reach, or else loopback. */
export function localAddress(): string {
  const reachable = Object.values(networkInterfaces())
    .flat()
    .find((at) => at?.family === 'IPv4' && !at.internal && !at.address.startsWith('169.254.'));
  return reachable?.address ?? '127.0.0.1';
}
