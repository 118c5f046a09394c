import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** The response that a server's connection is working on. Reading it here costs requests nothing. */
export function responseOn(socket: Socket): ServerResponse | undefined {
  return (socket as { _httpMessage?: ServerResponse | null })._httpMessage ?? undefined;
}

/** `getHeader` does not know the headers that were given to `writeHead`. */
export function isEventStream(response: ServerResponse): boolean {
  const head = (response as { _header?: string | null })._header ?? '';
  return /^content-type: *text\/event-stream/im.test(head);
}
