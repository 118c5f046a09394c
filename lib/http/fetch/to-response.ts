import { finished, Readable } from 'node:stream';
import type { ClientResponse } from '../../services/transport-options.js';
import { ReplyStream } from '../transport/reply-stream.js';
import type { FetchRequest } from './read-request.js';

const WITHOUT_BODY = [204, 205, 304];

/** A reply, with what a `Response` also tells. */
export class FetchReply {
  constructor(
    readonly response: ClientResponse,
    readonly statusText: string,
    readonly redirectedTo: string | undefined,
  ) {}
}

/** `Readable.toWeb` would read far ahead of its reader. */
function toWeb(stream: Readable, aborter: FetchRequest['aborter']): ReadableStream<Uint8Array> {
  const abort = (): void => void stream.destroy(aborter.signal!.reason as Error);
  if (aborter.signal?.aborted) abort();
  aborter.signal?.addEventListener('abort', abort);
  finished(stream, () => aborter.signal?.removeEventListener('abort', abort));
  const chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer | string>;
  return new ReadableStream(
    {
      async pull(controller) {
        const next = await chunks.next();
        if (next.done) controller.close();
        else
          controller.enqueue(typeof next.value === 'string' ? Buffer.from(next.value) : next.value);
      },
      cancel: () => void stream.destroy(),
    },
    { highWaterMark: 0 },
  );
}

function bodyOf(body: unknown, request: FetchRequest): RequestInit['body'] {
  if (body instanceof ReplyStream && body.complete && !body.destroyed)
    return (body.read() as Buffer | null) ?? new Uint8Array();
  if (body instanceof Readable) return toWeb(body, request.aborter);
  if (body === undefined || typeof body === 'string' || body instanceof Uint8Array) return body;
  // An interceptor has answered with a value.
  return JSON.stringify(body);
}

export function toResponse(
  { response: { status, headers, body }, statusText, redirectedTo }: FetchReply,
  request: FetchRequest,
): Response {
  const hasBody = request.method !== 'HEAD' && !WITHOUT_BODY.includes(status);
  if (!hasBody && body instanceof Readable) body.resume();
  const response = new Response(hasBody ? bodyOf(body, request) : null, {
    // The constructor is stricter than `fetch`, which hands on what the server said.
    status: Math.min(status, 599),
    statusText: statusText.replace(/[^\t\x20-\x7e]/g, '?'),
    headers: Object.entries(headers).flatMap(([name, values = []]) =>
      [values].flat().map((value): [string, string] => [name, value]),
    ),
  });
  return Object.defineProperties(response, {
    url: { value: redirectedTo ?? request.url.href },
    redirected: { value: redirectedTo !== undefined },
    status: { value: status },
    clone: { value: clone, writable: true, configurable: true },
  });
}

/** A standard clone would lose the fields that the constructor does not take. */
function clone(this: Response): Response {
  const { url, redirected, status, clone: own } = Object.getOwnPropertyDescriptors(this);
  const copy = Response.prototype.clone.call(this);
  return Object.defineProperties(copy, { url, redirected, status, clone: own });
}
