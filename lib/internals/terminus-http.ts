import type { HttpServiceLike } from './http-service.js';

type Class<T> = new (...args: never[]) => T;

interface HttpHealthIndicator {
  getHttpService(): HttpServiceLike | Promise<HttpServiceLike>;
}

export function isHttpHealthIndicator(type: unknown): type is Class<HttpHealthIndicator> {
  const prototype = typeof type === 'function' ? (type.prototype as object | undefined) : undefined;
  return !!prototype && 'getHttpService' in prototype && 'pingCheck' in prototype;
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
