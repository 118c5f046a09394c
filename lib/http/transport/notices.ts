import { DRAINING_HEADER, OVERLOADED_HEADER } from '../../wire-headers.js';

/** What an instance says of its own state in a reply. */
export interface Notices {
  shed: boolean;
  draining: string | undefined;
}

/** Moves the notices out of the headers: passed on by a gateway, they would describe the gateway. */
export function takeNotices(into: Notices, status: number, headers: Record<string, unknown>): void {
  const overloaded = headers[OVERLOADED_HEADER];
  const draining = headers[DRAINING_HEADER] as string | string[] | undefined;
  if (overloaded === undefined && draining === undefined) return;
  into.shed = status === 503 && overloaded !== undefined;
  into.draining = draining?.toString();
  delete headers[OVERLOADED_HEADER];
  delete headers[DRAINING_HEADER];
}
