import type { CommandRow } from '../view.js';

const WORDS: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'connection reset',
  EHOSTUNREACH: 'host unreachable',
  ENETUNREACH: 'network unreachable',
  ENOTFOUND: 'name not found',
  EAI_AGAIN: 'name lookup failed',
  ETIMEDOUT: 'connection timed out',
  NO_REPLY: 'no reply',
  TIMEOUT: 'timed out',
  UND_ERR_CONNECT_TIMEOUT: 'connection timed out',
  UND_ERR_SOCKET: 'connection closed',
};

/** A status or a common network code in words. Any other code stands as it is. */
export function causeText(cause: string): string {
  return /^\d{3}$/.test(cause) ? `status ${cause}` : (WORDS[cause] ?? cause);
}

export function errorText({ name, cause }: NonNullable<CommandRow['lastError']>): string {
  return cause === undefined ? name : causeText(cause);
}
