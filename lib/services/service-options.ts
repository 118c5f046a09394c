import type { SecureVersion } from 'node:tls';
import type { SharedCommandOptions } from '../options/command-options.js';
import type { Duration, Numeric } from '../options/schema-parts.js';
import type { Discovery } from './discovery.js';
import type { TransportOptions } from './transport-options.js';

/** A header whose value is `undefined` or `null` is left out. */
export type HeaderValues = Record<string, string | number | boolean | string[] | null | undefined>;

/** A function runs for each attempt, in the caller's async context. */
export type HeaderSource = HeaderValues | (() => HeaderValues | PromiseLike<HeaderValues>);

type Pem = string | Buffer;

/** As in Node's `tls.connect`. */
export interface TlsOptions {
  /** The authorities to trust. Default: Node's own. */
  ca?: Pem | Pem[];
  /** A client certificate. Default: none. */
  cert?: Pem | Pem[];
  /** The key of `cert`. Default: none. */
  key?: Pem | Pem[];
  /** A client certificate and its key, as PKCS #12. Default: none. */
  pfx?: Buffer;
  /** Unlocks `key` or `pfx`. Default: none. */
  passphrase?: string;
  /** The name that the instances' certificates must carry. Default: each instance's host. */
  servername?: string;
  /** `false` accepts any certificate. Default: true. */
  rejectUnauthorized?: boolean;
  /** Default: Node's own. */
  minVersion?: SecureVersion;
}

/** Where a service is and how to talk to it. Its command options apply to its clients' methods. */
export interface ServiceOptions extends SharedCommandOptions, TransportOptions {
  /** The base URL of each instance. Default: ask `dns`, or else the module's `discovery`. */
  urls?: readonly string[];
  /** The name of an SRV record, or `host:port` for A and AAAA records. Default: none. */
  dns?: string;
  /** The DNS servers to ask, as `address` or `address:port`. Default: the process's own. */
  dnsServers?: readonly string[];
  /** The time between lookups. Default: 10 s for `dns`, and the registry's own for `discovery`. */
  refreshInterval?: Duration;
  /** How many other instances a call may move on to; 0 turns it off. Default: 1. */
  failover?: Numeric;
  /** Sent with every request. Default: none. */
  headers?: HeaderSource;
  /** For `https` instances. With `dns`, it also selects `https`. Default: Node's own. */
  tls?: TlsOptions;
  /** Connections are renewed at about this age, so that new pods get their share. Default: 60 s. */
  maxConnectionAge?: Duration | false;
}

export interface ServicesOptions {
  /**
   * The services that clients, `createFetch` and `HttpService` reach by name. The entry `'*'` gives
   * every service the options that it does not set itself. Default: none.
   */
  services?: Record<string, ServiceOptions>;
  /** The registry to ask for services that have neither `urls` nor `dns`. Default: none. */
  discovery?: Discovery;
}
