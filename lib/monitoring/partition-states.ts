import type { Command } from '../engine/index.js';

interface PartitionStates {
  count: number;
  open: number;
  halfOpen: number;
}

/** Counts a command's partitions. Their names come from arguments, so they are never shown. */
export function partitionStates(command: Command): PartitionStates | undefined {
  if (command.partitions === undefined) return undefined;
  const states = { count: command.partitions.size, open: 0, halfOpen: 0 };
  for (const partition of command.partitions.values()) {
    const state = command.stateOf(partition);
    if (state === 'open') states.open++;
    else if (state === 'half-open') states.halfOpen++;
  }
  return states;
}
