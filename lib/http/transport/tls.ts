import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import type { Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';

/** An SRV target's certificate may name the target, or the service that the record is for. */
export function tlsOptionsFor({ settings: { tls } }: Service, address: Address): ConnectionOptions {
  const { serviceHost } = address;
  if (serviceHost === undefined || tls?.servername !== undefined) return { ...tls };
  return {
    ...tls,
    checkServerIdentity: (target, certificate) =>
      checkServerIdentity(target, certificate) && checkServerIdentity(serviceHost, certificate),
  };
}
