import type { Type } from '@nestjs/common';
import * as v from 'valibot';
import type { RemoteCallError, UpstreamReply } from '../../errors.js';
import type { SharedCommandOptions } from '../../options/command-options.js';
import { sharedEntries } from '../../options/command-schema.js';
import { callback, mustBe, name, section } from '../../options/schema-parts.js';
import type { HeaderSource } from '../../services/service-options.js';
import { baseUrl, headerSource } from '../../services/service-schema.js';
import { transportEntries, type TransportOptions } from '../../services/transport-options.js';

/** Returns the error to throw in its place, or `undefined` to keep it. */
export type ErrorMapper = (error: RemoteCallError & { upstream: UpstreamReply }) => unknown;

export interface ResilientClientOptions<Fallback = unknown>
  extends SharedCommandOptions, TransportOptions {
  /** The service's name, as `services` or `discovery` know it. It is also the default `group`. */
  name: string;
  /** Its methods share this command's circuit, rate limit and counts. Default: a key for each. */
  key?: string;
  /** A fixed base URL. Default: the instances of the named service. */
  url?: string;
  /** Goes in front of every route. Default: none. */
  path?: string;
  /** A provider whose methods stand in for those of the same name. Default: none. */
  fallback?: Type<Fallback>;
  /** Turns a reply that is not 2xx into your own error. Default: a `RemoteCallError`. */
  mapError?: ErrorMapper;
  /** Sent with every request. They outrank the service's. Default: none. */
  headers?: HeaderSource;
}

export const clientSchema = section({
  ...sharedEntries,
  ...transportEntries,
  name,
  key: name,
  url: baseUrl,
  path: v.string(mustBe('a string')),
  fallback: v.custom<Type>(
    (input) => typeof input === 'function' && input.prototype !== undefined,
    mustBe('a class'),
  ),
  mapError: callback<ErrorMapper>(),
  headers: headerSource,
});

/** One client's options, checked. */
export type ClientSettings = v.InferOutput<typeof clientSchema>;
