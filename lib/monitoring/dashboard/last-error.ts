import type { CommandSnapshot } from '../snapshot/snapshot.js';

/** The last error, unless it was a reply such as 404, which says nothing of a dependency's health. */
export function lastFault({
  lastError,
}: Pick<CommandSnapshot, 'lastError'>): CommandSnapshot['lastError'] {
  return /^4(?!08|29)\d\d$/.test(lastError?.cause ?? '') ? undefined : lastError;
}
