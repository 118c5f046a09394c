import { STATUS_CODES } from 'node:http';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';

/** Answers for a service. `fetch` is one, which lets nock or msw answer. */
export type Stub = (request: Request) => Response | PromiseLike<Response>;

/** Lets the transport pause and abort a stub's reply, as it would a socket's. */
class StubController implements Dispatcher.DispatchController {
  paused: boolean = false;
  body: Readable | undefined = undefined;
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;

  get aborted(): boolean {
    return this.signal.aborted;
  }

  get reason(): Error | null {
    return (this.signal.reason as Error | undefined) ?? null;
  }

  abort(reason: Error): void {
    this.controller.abort(reason);
    this.body?.destroy();
  }

  pause(): void {
    this.paused = true;
    this.body?.pause();
  }

  resume(): void {
    this.paused = false;
    this.body?.resume();
  }
}

function requestOf(options: Dispatcher.DispatchOptions, signal: AbortSignal): Request {
  const { origin, path, method, body } = options;
  const headers = Object.entries(options.headers as Record<string, string | string[]>).flatMap(
    ([name, values]) => [values].flat().map((value): [string, string] => [name, value]),
  );
  return new Request(String(origin) + path, {
    method,
    headers,
    // Text would be given a content type that the transport did not send.
    body: typeof body === 'string' ? Buffer.from(body) : (body as RequestInit['body']),
    duplex: 'half',
    redirect: 'manual',
    signal,
  });
}

function headersOf({ headers, url }: Response): Record<string, string | string[]> {
  const plain: Record<string, string | string[]> = Object.fromEntries(headers);
  if (headers.has('set-cookie')) plain['set-cookie'] = headers.getSetCookie();
  // Only a reply from `fetch` has a URL, and `fetch` has already decompressed it.
  if (url !== '' && headers.has('content-encoding')) {
    delete plain['content-encoding'];
    delete plain['content-length'];
  }
  return plain;
}

async function answer(
  stub: Stub,
  options: Dispatcher.DispatchOptions,
  handler: Dispatcher.DispatchHandler,
  controller: StubController,
): Promise<void> {
  handler.onRequestStart!(controller, undefined);
  const response = await stub(requestOf(options, controller.signal));
  if (typeof response?.status !== 'number')
    throw Object.assign(new TypeError(), { code: 'STUB_GAVE_NO_RESPONSE' });
  if (controller.aborted) return response.body?.cancel();
  const { status, statusText, body } = response;
  handler.onResponseStart!(
    controller,
    status,
    headersOf(response),
    statusText || STATUS_CODES[status],
  );
  if (body === null || options.method === 'HEAD') return handler.onResponseEnd!(controller, {});
  controller.body = Readable.fromWeb(body)
    .on('data', (chunk: Buffer) => handler.onResponseData!(controller, chunk))
    .on('end', () => handler.onResponseEnd!(controller, {}))
    .on('error', (error) => handler.onResponseError!(controller, error));
}

/** Puts a stub where the socket would be, so that all of the transport above it runs as usual. */
export function dispatcherOf(given: Stub): Pick<Dispatcher, 'dispatch'> {
  // Msw replaces the global `fetch` when it starts, which may be after the module is defined.
  const stub: Stub = given === globalThis.fetch ? (request) => fetch(request) : given;
  return {
    dispatch(options, handler) {
      const controller = new StubController();
      answer(stub, options, handler, controller).catch((error: Error) =>
        handler.onResponseError!(controller, error),
      );
      return true;
    },
  };
}
