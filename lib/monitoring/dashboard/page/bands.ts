import type { OutcomeName } from '../../../engine/counters.js';
import { SLOT_COUNT } from '../../../engine/stats/timeline.js';
import { sum } from '../../sum.js';
import type { CommandRow } from '../view.js';

export const TILE = 6;

export interface Band {
  /** Also names its colour in the style sheet. */
  readonly id: string;
  readonly label: string;
  readonly outcomes: readonly OutcomeName[];
  /** Strokes on a square tile, so that bands differ by more than colour. */
  readonly texture: string;
}

/** From the bottom of a stack up. Faults sit on the baseline, where even a few show. */
export const BANDS: readonly Band[] = [
  { id: 'failure', label: 'Failed', outcomes: ['failure'], texture: 'M0 0L6 6M6 0L0 6' },
  { id: 'timeout', label: 'Timed out', outcomes: ['timeout'], texture: 'M6 0L0 6' },
  { id: 'rejected', label: 'Rejected', outcomes: ['rejected'], texture: 'M3 0V6' },
  { id: 'refused', label: 'Short-circuited', outcomes: ['shortCircuited'], texture: 'M0 0L6 6' },
  {
    id: 'other',
    label: 'Ignored or cancelled',
    outcomes: ['ignored', 'cancelled'],
    texture: 'M0 3H6',
  },
  { id: 'cached', label: 'From cache', outcomes: ['cacheHit'], texture: 'M2 3H4' },
  { id: 'success', label: 'Succeeded', outcomes: ['success'], texture: '' },
];

/** For each band, the height of its top in each slot, oldest slot first. */
export function stack(history: CommandRow['history']): number[][] {
  let tops = Array.from({ length: SLOT_COUNT }, () => 0);
  return BANDS.map(({ outcomes }) => {
    if (!outcomes.some((outcome) => history[outcome])) return tops;
    return (tops = tops.map(
      (below, slot) =>
        below + sum(outcomes, (outcome) => history[outcome]?.[SLOT_COUNT - 1 - slot]),
    ));
  });
}
