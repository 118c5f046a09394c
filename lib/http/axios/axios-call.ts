import type { AxiosAdapter, AxiosStatic, InternalAxiosRequestConfig } from 'axios';
import { basicAuthIn } from '../../services/instance.js';
import type { Service } from '../../services/service.js';
import type { ClientRequest } from '../../services/transport-options.js';
import { DEADLINE_HEADER, PRIORITY_HEADER } from '../../wire-headers.js';
import { setHeader, type RequestHeaders } from '../request-headers.js';
import { dropStaleHeaders } from '../transport/forwarding.js';
import { isInNoProxy } from './no-proxy.js';

/** An `HttpService` request that names a service, as it reached the adapter. */
export interface AxiosCall {
  readonly axios: AxiosStatic;
  readonly service: Service;
  readonly url: URL;
  readonly config: InternalAxiosRequestConfig;
  /** The adapter that the request would have had. */
  readonly adapter: AxiosAdapter;
  /** The request's own, which outrank the service's. */
  readonly ownHeaders: RequestHeaders;
}

export function ownHeadersOf(config: InternalAxiosRequestConfig, url: URL): RequestHeaders {
  const own: RequestHeaders = {};
  for (const [name, value] of Object.entries(config.headers as object))
    if (value !== false) setHeader(own, name, value as string);
  // Copied from an inbound request, these would be stale.
  delete own[DEADLINE_HEADER];
  delete own[PRIORITY_HEADER];
  dropStaleHeaders(own, config.data);
  if (config.auth) {
    const { username, password } = config.auth;
    own.authorization = `Basic ${Buffer.from(`${username ?? ''}:${password ?? ''}`).toString('base64')}`;
  }
  setHeader(own, 'authorization', own.authorization ?? basicAuthIn(url));
  return own;
}

/** Axios would encode these only later, and interceptors see the body as it will be sent. */
export async function encodeBody(request: ClientRequest): Promise<ClientRequest> {
  const given: unknown = request.body;
  if (!(given instanceof FormData || given instanceof Blob || given instanceof ArrayBuffer))
    return request;
  const encoded = new Response(given);
  setHeader(request.headers, 'content-type', encoded.headers.get('content-type'));
  return { ...request, body: Buffer.from(await encoded.arrayBuffer()) };
}

/** @param headers The service's, in a new object. */
export function requestOf(call: AxiosCall, headers: RequestHeaders): ClientRequest {
  const { axios, url, config, ownHeaders } = call;
  const { params, paramsSerializer } = config as { params?: object } & typeof config;
  const path = url.pathname + url.search;
  return {
    method: config.method!.toUpperCase(),
    // An instance with no defaults, since the config already has the default parameters.
    path: params ? new axios.Axios({}).getUri({ url: path, params, paramsSerializer }) : path,
    headers: Object.assign(headers, ownHeaders),
    body: (config.data ?? undefined) as ClientRequest['body'],
  };
}

/** Axios's config has no prototype, and V8 is slow to spread such an object. */
function copyOf<T extends object>(config: T): T {
  const copy = Object.create(Object.getPrototypeOf(config) as object | null) as T;
  for (const key of Reflect.ownKeys(config) as (keyof T)[]) copy[key] = config[key];
  return copy;
}

/** The config that makes an adapter send this request in place of the caller's. */
export function configWith(
  { config, url, ownHeaders }: AxiosCall,
  { method, path, headers: wanted, body }: ClientRequest,
  baseUrl: string,
): InternalAxiosRequestConfig {
  const headers = config.headers.concat();
  for (const name of Object.keys(headers))
    if (headers[name] !== false && wanted[name.toLowerCase()] === undefined) delete headers[name];
  // `set` leaves alone a header that the caller has turned off with `false`.
  for (const name in wanted)
    if (wanted[name] !== ownHeaders[name] || name === 'authorization')
      headers.set(name, wanted[name]);
  const isBytes = body instanceof Uint8Array && !Buffer.isBuffer(body);
  return Object.assign(copyOf(config), {
    method: method.toLowerCase(),
    baseURL: undefined,
    url: baseUrl + path,
    params: undefined,
    headers,
    data: isBytes ? Buffer.from(body.buffer, body.byteOffset, body.length) : body,
    proxy: config.proxy ?? (isInNoProxy(url) ? false : undefined),
  });
}
