import type { CommandRegistry } from '../../commands/command-registry.js';
import type { Attempt } from '../../engine/index.js';
import type { Service } from '../../services/service.js';

const READS = ['GET', 'HEAD', 'OPTIONS', 'QUERY'];
const IDEMPOTENT_WRITES = ['PUT', 'DELETE'];

export function isWrite(method: string): boolean {
  return method === 'POST' || method === 'PATCH';
}

/**
 * For a command that sends requests of any method. Only what someone wrote counts: the command's
 * default is about the command, and says nothing of its POSTs.
 */
export function isIdempotent(
  method: string,
  attempt: Attempt | undefined,
  service: Service | undefined,
  registry: CommandRegistry,
): boolean {
  if (READS.includes(method)) return true;
  if (attempt?.execution.plan.isMarkedIdempotent) return true;
  const declared = attempt && registry.find(attempt.command.key)?.declared;
  const marked = (declared?.keyed.idempotent ??
    declared?.own.idempotent ??
    declared?.inherited.idempotent) as boolean | undefined;
  // A `true` that is not in this call's plan is that of another use of its key.
  return marked !== false && (service?.settings.idempotent ?? IDEMPOTENT_WRITES.includes(method));
}
