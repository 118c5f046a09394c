export type { Discovery, DiscoveryHost, DiscoverySession } from '../services/discovery.js';
export type {
  HeaderSource,
  HeaderValues,
  ServiceOptions,
  TlsOptions,
} from '../services/service-options.js';
export type { ErrorMapper, ResilientClientOptions } from './client/client-options.js';
export { remote, ResilientClient } from './client/resilient-client.decorator.js';
