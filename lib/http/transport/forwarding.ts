import { currentScope } from '../../engine/index.js';
import {
  DEADLINE_HEADER,
  DRAINING_HEADER,
  OVERLOADED_HEADER,
  PRIORITY_HEADER,
} from '../../wire-headers.js';

const NOT_FORWARDED = new Set([
  'accept-encoding',
  'connection',
  'content-encoding',
  'content-length',
  'expect',
  'host',
  'keep-alive',
  'proxy-authorization',
  'te',
  'transfer-encoding',
  'upgrade',
  DEADLINE_HEADER,
  DRAINING_HEADER,
  OVERLOADED_HEADER,
  PRIORITY_HEADER,
]);

/** Whether an inbound request's header may go on with ours. Those of one hop or one message may not. */
export function isForwardable(lowerCaseName: string): boolean {
  return !NOT_FORWARDED.has(lowerCaseName) && !lowerCaseName.startsWith(':');
}

/** Whether this is such a header, with the value that it has in the request that we are serving. */
export function isStaleCopy(lowerCaseName: string, value: unknown): boolean {
  if (isForwardable(lowerCaseName)) return false;
  const served = currentScope()?.request?.payload as
    { headers?: Record<string, unknown> } | undefined;
  return value === served?.headers?.[lowerCaseName];
}
