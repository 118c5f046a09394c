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
