import { OUTCOMES } from '../../engine/index.js';
import type { CommandSnapshot, Counts } from '../snapshot/snapshot.js';
import { sum } from '../sum.js';

/** Calls a second by outcome, over several commands. Their counts cover windows of any length. */
export function outcomeRates(
  commands: readonly Pick<CommandSnapshot, 'recent' | 'window'>[],
): Counts {
  return Object.fromEntries(
    OUTCOMES.map((outcome) => [
      outcome,
      sum(commands, ({ recent, window }) => ((recent[outcome] ?? 0) * 1000) / window),
    ]),
  );
}
