import type { Type } from '@nestjs/common';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import * as v from 'valibot';
import { count, duration, mustBe, type Duration, type Numeric } from '../options/schema-parts.js';

/** A request as it will be sent, before an instance is chosen. */
export interface ClientRequest {
  /** In capitals. */
  readonly method: string;
  /** From the first slash, with the query. */
  readonly path: string;
  /** By lower-case name. */
  readonly headers: Record<string, string | string[]>;
  /** Already encoded. A stream can be sent only once. */
  readonly body: string | Uint8Array | Readable | undefined;
}

/** A reply of any status. */
export interface ClientResponse<Body = unknown> {
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Record<string, string | string[] | undefined>;
  readonly body: Body;
}

/** Sends the request on. It resolves for any status, and rejects if there is no reply. */
export type SendRequest = (request: ClientRequest) => Promise<ClientResponse>;

/** Runs around each attempt. It may change the request or the reply, or answer by itself. */
export interface ClientInterceptor {
  intercept(
    request: ClientRequest,
    next: SendRequest,
  ): ClientResponse | PromiseLike<ClientResponse>;
}

export interface AccessToken {
  token: string;
  /** How long the token lasts; a number is milliseconds. Default: until a reply is 401. */
  expiresIn?: Duration;
}

/** Supplies the `Bearer` token of a service. */
export interface TokenSource {
  /** @param signal Aborts when the fetch has taken too long. */
  fetchToken(signal: AbortSignal): AccessToken | PromiseLike<AccessToken>;
}

/** A provider's class, an object with the method, or the method alone as a function. */
export type Provided<T, Method extends keyof T> = Type<T> | T | T[Method];

/** How requests are sent. These go on a client or in `services[name]`, and the client's outrank. */
export interface TransportOptions {
  /** Sends `Bearer` tokens from this source, and renews them. Default: none. */
  auth?: Provided<TokenSource, 'fetchToken'>;
  /** Run for each attempt, the first outermost, the service's around the client's. Default: none. */
  interceptors?: readonly Provided<ClientInterceptor, 'intercept'>[];
  /** Statuses that, uncaught, go on to our own caller with the upstream's body. Default: none. */
  passThrough?: readonly Numeric[];
  /** An undici dispatcher in place of ours, such as a `ProxyAgent`. You close it. Default: none. */
  dispatcher?: Pick<Dispatcher, 'dispatch'>;
  /** A streamed reply or upload that stalls this long fails. Default: 30 s. */
  idleTimeout?: Duration;
  /** The largest reply that is read whole, in bytes after decompression. Default: 64 MB. */
  maxResponseSize?: Numeric;
}

function hasMethod(input: unknown, method: string): boolean {
  return typeof (input as Record<string, unknown> | null | undefined)?.[method] === 'function';
}

function provided<T, Method extends keyof T & string>(
  method: Method,
): v.GenericSchema<unknown, Provided<T, Method>> {
  return v.custom<Provided<T, Method>>(
    (input) => typeof input === 'function' || hasMethod(input, method),
    mustBe(`a function, or a provider's class or an object with ${method}()`),
  );
}

const errorStatus = v.pipe(
  count(0),
  v.check((status) => status >= 300 && status <= 599, mustBe('a status from 300 to 599')),
);

/** The schema of `TransportOptions`, to spread into a section. */
export const transportEntries = {
  auth: provided<TokenSource, 'fetchToken'>('fetchToken'),
  interceptors: v.array(provided<ClientInterceptor, 'intercept'>('intercept'), mustBe('a list')),
  passThrough: v.array(errorStatus, mustBe('a list of statuses')),
  dispatcher: v.custom<Pick<Dispatcher, 'dispatch'>>(
    (input) => hasMethod(input, 'dispatch'),
    mustBe('an undici Dispatcher'),
  ),
  idleTimeout: duration,
  maxResponseSize: count(1),
};

/** `TransportOptions`, checked. */
export type TransportSettings = {
  [Name in keyof typeof transportEntries]?: v.InferOutput<(typeof transportEntries)[Name]>;
};
