export type { FetchOptions } from '../nest/fetch-factory.js';
export type {
  AccessToken,
  ClientInterceptor,
  ClientRequest,
  ClientResponse,
  SendRequest,
  TokenSource,
  TransportOptions,
} from '../services/transport-options.js';
export type { ErrorMapper, ResilientClientOptions } from './client/client-options.js';
export { remote } from './client/remote.js';
export type { ReplySchema } from './client/reply-schema.js';
export { FullResponse, Returns, Streamed } from './client/reply.decorators.js';
export { ResilientClient } from './client/resilient-client.decorator.js';
