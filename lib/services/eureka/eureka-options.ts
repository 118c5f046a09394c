import { isIP } from 'node:net';
import * as v from 'valibot';
import { Mistakes } from '../../options/mistakes.js';
import {
  byName,
  count,
  duration,
  flag,
  mustBe,
  name,
  orOff,
  section,
  type Duration,
  type Numeric,
} from '../../options/schema-parts.js';
import { isHost, isPort, OWN_HOST } from './origin.js';
import { parseAddress, BASE_URL, type Address } from '../instance.js';

export interface EurekaRegistration {
  /** The name that other services call this one by. Required. */
  app: string;
  /** The port that callers use. Default: the one the application listens on. */
  port?: Numeric;
  /** The host name or address that callers use. Default: `ip`. */
  host?: string;
  /**
   * Default: `host` if that is an address; else the one address that the application listens on;
   * else this machine's first external IPv4 address.
   */
  ip?: string;
  /** Callers use HTTPS. Default: false. */
  secure?: boolean;
  /** Default: `host:app:port`. */
  instanceId?: string;
  /** The names that callers look up, separated by commas. Default: `app`. */
  vipAddress?: string;
  /** The names for callers that ask for HTTPS. Default: `vipAddress`. */
  secureVipAddress?: string;
  /** How long Eureka keeps the instance without a heartbeat. Default: three heartbeats. */
  leaseDuration?: Duration;
  /** A URL, or a path on this instance. Default: `/`. */
  homePageUrl?: string;
  /** A URL, or a path on this instance. Default: none. */
  healthCheckUrl?: string;
  /** A URL, or a path on this instance. Default: `healthCheckUrl` if `secure`, else none. */
  secureHealthCheckUrl?: string;
  /** A URL, or a path on this instance; Eureka's own page links to it. Default: none. */
  statusPageUrl?: string;
  /** Default: none. */
  metadata?: Record<string, string>;
}

export interface EurekaOptions {
  /** The servers' base URLs, as a list or separated by commas. They may hold `user:password@`. */
  urls: string | readonly string[];
  /** Default: the application looks services up without registering itself. */
  register?: EurekaRegistration | false;
  /** Default: 30 s. */
  heartbeatInterval?: Duration;
  /** How often services are looked up again. Default: 30 s. */
  refreshInterval?: Duration;
}

const DEFAULT_INTERVAL = 30_000;

/** Its messages never quote the input, which may hold a password. */
const servers = v.pipe(
  v.unknown(),
  v.transform((input) => (typeof input === 'string' ? input.split(',') : input)),
  v.array(
    v.pipe(
      v.unknown(),
      v.transform(parseAddress),
      v.check((address) => address !== undefined, `must be ${BASE_URL}`),
    ),
    'must be a list of URLs',
  ),
  v.minLength(1, 'must hold at least one URL'),
);

const link = v.custom<string>(
  (input) =>
    typeof input === 'string' && URL.canParse(input.replaceAll(OWN_HOST, 'host'), 'http://host'),
  'must be a URL or a path',
);

const registration = section({
  app: name,
  port: v.pipe(count(1), v.check(isPort, mustBe('a port, up to 65535'))),
  host: v.custom<string>(isHost, 'must be a host name or an IP address, with no scheme or port'),
  ip: v.custom<string>(
    (input) => isHost(input) && isIP(input) !== 0,
    mustBe('an IPv4 or IPv6 address'),
  ),
  secure: flag,
  instanceId: name,
  vipAddress: name,
  secureVipAddress: name,
  leaseDuration: duration,
  homePageUrl: link,
  healthCheckUrl: link,
  secureHealthCheckUrl: link,
  statusPageUrl: link,
  metadata: byName(v.string('must be a string')),
});

const schema = section({
  urls: servers,
  register: orOff(registration),
  heartbeatInterval: duration,
  refreshInterval: duration,
});

export type RegistrationSettings = v.InferOutput<typeof registration> & { app: string };

export interface EurekaSettings {
  readonly servers: readonly Address[];
  readonly register: RegistrationSettings | undefined;
  readonly heartbeatInterval: number;
  readonly refreshInterval: number;
}

export function checkEurekaOptions(options: EurekaOptions): EurekaSettings {
  const where = 'eureka()';
  const mistakes = new Mistakes();
  // A URL given in the place of the options must not be quoted back.
  const given: Partial<EurekaOptions> = typeof options === 'object' ? (options ?? {}) : {};
  const parsed = mistakes.parse(where, schema, given) ?? {};
  if (given.urls === undefined) mistakes.add(where, 'urls is required');
  if (typeof given.register === 'object' && given.register?.app === undefined)
    mistakes.add(where, 'register.app is required');
  mistakes.throwIfAny();
  return {
    servers: parsed.urls as Address[],
    register: (parsed.register || undefined) as RegistrationSettings | undefined,
    heartbeatInterval: parsed.heartbeatInterval ?? DEFAULT_INTERVAL,
    refreshInterval: parsed.refreshInterval ?? DEFAULT_INTERVAL,
  };
}
