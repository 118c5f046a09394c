import { Resolver } from 'node:dns/promises';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { createSecureContext } from 'node:tls';
import * as v from 'valibot';
import { sharedEntries } from '../options/command-schema.js';
import {
  byName,
  count,
  duration,
  flag,
  name,
  oneOf,
  orOff,
  section,
} from '../options/schema-parts.js';
import type { Discovery } from './discovery.js';
import { parseDnsName } from './dns-lookup.js';
import { addressOf, BASE_URL } from './instance.js';
import type { HeaderSource, TlsOptions } from './service-options.js';
import { transportEntries } from './transport-options.js';

/** Passes what `use` takes without throwing. The message never quotes it: it may be a secret. */
function acceptedBy<T>(use: (input: T) => unknown, message: string): v.GenericSchema<unknown, T> {
  return v.custom<T>((input) => {
    try {
      return use(input as T) !== false;
    } catch {
      return false;
    }
  }, message);
}

export const baseUrl = acceptedBy<string>(addressOf, `must be ${BASE_URL}`);

export const headerSource = acceptedBy<HeaderSource>((source) => {
  if (typeof source === 'function') return true;
  for (const [header, value] of Object.entries(source)) {
    validateHeaderName(header);
    validateHeaderValue(header, String(value));
  }
  return typeof source === 'object' && !Array.isArray(source);
}, 'must be a function, or an object of valid header names and values');

const secret = v.unknown();

const tls: v.GenericSchema<unknown, TlsOptions> = v.pipe(
  section({
    ca: secret,
    cert: secret,
    key: secret,
    pfx: secret,
    passphrase: secret,
    servername: name,
    rejectUnauthorized: flag,
    minVersion: oneOf('TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'),
  }) as v.GenericSchema,
  acceptedBy<TlsOptions>(
    createSecureContext,
    'holds a certificate, key or passphrase that cannot be used',
  ),
);

const service = section({
  ...sharedEntries,
  ...transportEntries,
  urls: v.array(baseUrl, 'must be a list of URLs'),
  dns: acceptedBy<string>(
    (input) => parseDnsName(input) !== undefined,
    'must be "host:port", or the name of an SRV record such as "_http._tcp.users.example"',
  ),
  dnsServers: acceptedBy<string[]>((servers) => {
    new Resolver().setServers(servers);
    return servers.length > 0;
  }, 'must be a list of IP addresses, each with or without a port'),
  refreshInterval: duration,
  failover: count(0),
  headers: headerSource,
  tls,
  maxConnectionAge: orOff(duration),
});

export const servicesSchema = section({
  services: byName(service),
  discovery: acceptedBy<Discovery>(
    (discovery) => typeof discovery.open === 'function',
    'must be a registry, such as eureka({ ... })',
  ),
});

/** One service's options, checked. */
export type ServiceSettings = v.InferOutput<typeof service>;
