import type { Clock, Log } from '../engine/index.js';

export interface DiscoveryHost {
  readonly clock: Clock;
  readonly log: Log;
}

/** One application's dealings with a registry. */
export interface DiscoverySession {
  /** Milliseconds between lookups of a service. */
  readonly refreshInterval: number;
  /**
   * The base URLs of a service's instances; none if the registry does not know it. It rejects, in
   * bounded time and with no credentials in its message, if the registry cannot be asked.
   */
  lookup(service: string): Promise<string[]>;
  /** The application accepts requests, and its HTTP server, if any, is here. It must not throw. */
  announce(port: number | undefined, address?: string): void;
  /** Leaves the registry, in bounded time. Lookups still work. It must not reject. */
  withdraw(): Promise<void>;
  /** Stops all timers and closes all connections. It must not reject. */
  close(): Promise<void>;
}

/** The module's `discovery` option. It holds no state, so several applications can be given one. */
export interface Discovery {
  open(host: DiscoveryHost): DiscoverySession;
}
