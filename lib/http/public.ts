export type { ErrorMapper, ResilientClientOptions } from './client/client-options.js';
export { remote, ResilientClient } from './client/resilient-client.decorator.js';
