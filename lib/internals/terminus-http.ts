import type { HttpServiceLike } from './http-service.js';

type Class<T> = new (...args: never[]) => T;

interface HttpHealthIndicator {
  getHttpService(): HttpServiceLike | Promise<HttpServiceLike>;
}

export function isHttpHealthIndicator(type: unknown): type is Class<HttpHealthIndicator> {
  const prototype = typeof type === 'function' ? (type.prototype as object | undefined) : undefined;
  return !!prototype && 'getHttpService' in prototype && 'pingCheck' in prototype;
}

interface FetchHealthIndicator {
  pingCheck(key: string, url: string | URL, options?: { fetch?: unknown }): unknown;
}

export function isFetchHealthIndicator(type: unknown): type is Class<FetchHealthIndicator> {
  return (
    typeof type === 'function' &&
    type.name === 'FetchHealthIndicator' &&
    'pingCheck' in Object(type.prototype)
  );
}

/** @param fetchFor Gives the `fetch` for a check that names none, if it is not to be the global one. */
export function withDefaultFetch(
  Indicator: Class<FetchHealthIndicator>,
  fetchFor: (url: string | URL) => typeof fetch | undefined,
): Class<FetchHealthIndicator> {
  return class extends Indicator {
    override pingCheck(key: string, url: string | URL, options?: { fetch?: unknown }): unknown {
      return super.pingCheck(key, url, { ...options, fetch: options?.fetch ?? fetchFor(url) });
    }
  };
}

/** Terminus 12 makes an `HttpService` of its own for each check, which no module provides. */
export function withHookedHttpService(
  Indicator: Class<HttpHealthIndicator>,
  attach: (service: HttpServiceLike) => void,
): Class<HttpHealthIndicator> {
  return class extends Indicator {
    override getHttpService(): HttpServiceLike | Promise<HttpServiceLike> {
      const service = super.getHttpService();
      // Terminus 11 answers at once, with the application's own.
      return service instanceof Promise ? service.then((made) => (attach(made), made)) : service;
    }
  };
}
