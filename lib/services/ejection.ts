import { evidenceAgainst, together, type Results } from './failure-record.js';
import type { EjectionReason } from './instance-status.js';
import type { Instance } from './instance.js';

/** The evidence that ejects an instance with a short record. */
const CONVINCING = 5;

/** The record of the other instances that answer: the standard that this one is held to. */
export function peersOf(instance: Instance, all: readonly Instance[]): Results {
  const peers = all.filter((peer) => peer !== instance && peer.failuresInARow === 0);
  return together(peers.map(({ record }) => record));
}

/** Why an instance that has just failed is worse than its peers, if it is. */
export function reasonToEject(instance: Instance, peers: Results): EjectionReason | undefined {
  const { record, failuresInARow, keepsFailing } = instance;
  // A longer record has had more chances to look bad by luck, and most of all in a streak.
  const chances = Math.log(record.requests);
  const streak = { requests: failuresInARow, failures: failuresInARow };
  const failsOften = instance.hasFailedEnough && instance.evidence >= CONVINCING + chances;
  if (keepsFailing && (failsOften || evidenceAgainst(streak, peers) >= CONVINCING + 2 * chances))
    return 'consecutive-failures';
  return failsOften ? 'error-rate' : undefined;
}

/** Instances that answer, if only with errors, are never ejected past half of the service. */
export function hasRoomToEject(all: readonly Instance[], now: number): boolean {
  return all.filter((instance) => instance.isEjected(now)).length + 1 <= all.length / 2;
}
