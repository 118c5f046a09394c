import type { FleetOptions } from './fleet/fleet-options.js';
import type { EndpointsOptions } from './monitoring/endpoints-options.js';
import type {
  CommandOptions,
  GroupOptions,
  SharedCommandOptions,
} from './options/command-options.js';
import type { InboundOptions } from './options/inbound-options.js';
import type { CommandMatcher } from './options/module-settings.js';
import type { ServicesOptions } from './services/service-options.js';
import type { ShutdownOptions } from './shutdown/shutdown-options.js';

/** What the factory of `forRootAsync` returns. */
export interface ResilienceOptions extends ServicesOptions, FleetOptions {
  /** Command options for every command. Default: the built-in ones. */
  defaults?: SharedCommandOptions;
  /** Command options by key. They outrank the decorators. Default: none. */
  commands?: Record<string, Omit<CommandOptions, 'key'>>;
  /** Bulkheads by group name. Default: what the group's commands say. */
  groups?: Record<string, GroupOptions>;
  /**
   * Carries the running call in `AsyncLocalStorage`. `false` saves that cost and gives up
   * `currentCall()`, `interruptOnTimeout` and all that links nested calls. Default: true.
   */
  context?: boolean;
  /** Deadlines, hang-ups and shedding for the requests that the app serves. Default: all off. */
  inbound?: InboundOptions | false;
  /** How the app stops. Default: it waits up to 10 s for running work. */
  shutdown?: ShutdownOptions;
  /** Lets the `chaos` option act. Default: false. */
  allowChaos?: boolean;
  /** Finds the keys that other names in `commands` stand for. Default: only exact keys match. */
  matchCommand?: CommandMatcher;
}

/** What `forFeature` takes. */
export type FeatureOptions = Pick<ResilienceOptions, 'services' | 'commands' | 'groups'>;

/** These decide what gets registered, so with `forRootAsync` they stand beside the factory. */
export interface RegistrationOptions {
  /** Registers `ResilienceInterceptor`, and with it the request scope, our headers and error mapping. Default: true. */
  interceptor?: boolean;
  /** The routes to mount. Default: none. */
  endpoints?: EndpointsOptions;
}

export interface ResilienceModuleOptions extends ResilienceOptions, RegistrationOptions {}
