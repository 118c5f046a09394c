import type { AbstractHttpAdapter, HttpAdapterHost } from '@nestjs/core';

/** Gets the platform's own request and response, and calls `proceed` to let the request in. */
export type Entry = (request: object, response: object, proceed: () => void) => void;

interface Platform {
  addHook?(name: 'onRequest', hook: Entry): unknown;
  handle?(request: object, response: object, done: unknown): unknown;
}

function install(adapter: AbstractHttpAdapter, entry: Entry): void {
  const platform = adapter.getInstance<Platform | undefined>();
  const handle = platform?.handle?.bind(platform);
  if (platform?.addHook) platform.addHook('onRequest', entry);
  // A first middleware would make Express build its router before the app has set its options.
  else if (handle)
    platform!.handle = (request, response, done) =>
      entry(request, response, () => handle(request, response, done));
  else adapter.use(entry);
}

/**
 * Puts `entry` before the middleware and the body parsers. It sits on the platform and not on the
 * server, which `inject()` and serverless hosts go around.
 */
export function enterPlatformThrough(host: HttpAdapterHost, entry: Entry): void {
  let adapter = host.httpAdapter as AbstractHttpAdapter | undefined;
  if (adapter) return install(adapter, entry);
  // A testing module gets its adapter later, and Nest 11.0 has no `init$` to say when.
  const prototype = Object.getPrototypeOf(host) as object;
  Object.defineProperty(host, 'httpAdapter', {
    configurable: true,
    get: () => adapter,
    set: (later: AbstractHttpAdapter | undefined) => {
      if (later && later !== adapter) install(later, entry);
      adapter = later;
      Reflect.set(prototype, 'httpAdapter', later, host);
    },
  });
}
