import type { Discovery, DiscoveryHost, DiscoverySession } from '../discovery.js';
import { checkEurekaOptions, type EurekaOptions, type EurekaSettings } from './eureka-options.js';
import { EurekaSession } from './eureka-session.js';

class Eureka implements Discovery {
  /** Truly private, so that logging the module's options shows no password. */
  readonly #settings: EurekaSettings;

  constructor(settings: EurekaSettings) {
    this.#settings = settings;
  }

  open(host: DiscoveryHost): DiscoverySession {
    return new EurekaSession(this.#settings, host);
  }
}

/** For the module's `discovery` option: finds services in Eureka, and registers this one there. */
export function eureka(options: EurekaOptions): Discovery {
  return new Eureka(checkEurekaOptions(options));
}
