import type { CounterName } from '../../engine/index.js';
import type { CommandSnapshot, Counts } from '../snapshot/snapshot.js';

/** Counts a second, over several commands. Their counts cover windows of any length. */
export function outcomeRates(
  commands: readonly Pick<CommandSnapshot, 'recent' | 'window'>[],
): Counts {
  const rates: Counts = {};
  for (const { recent, window } of commands) {
    for (const [name, count] of Object.entries(recent) as [CounterName, number][]) {
      rates[name] = (rates[name] ?? 0) + (count * 1000) / window;
    }
  }
  return rates;
}
