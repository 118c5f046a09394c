import type { JSX } from 'preact';
import { SLOT_COUNT } from '../../../engine/stats/timeline.js';
import type { CommandRow } from '../view.js';
import { BANDS, stack, TILE } from './bands.js';

const STEP = 3;
const HEIGHT = 32;

/** The fills that every sparkline and legend refers to. */
export function BandPatterns(): JSX.Element {
  return (
    <svg class="patterns" aria-hidden="true">
      {BANDS.map(({ id, texture }) => (
        <pattern key={id} id={id} width={TILE} height={TILE} patternUnits="userSpaceOnUse">
          <rect width={TILE} height={TILE} fill={`var(--${id})`} />
          <path d={texture} stroke="var(--texture)" />
        </pattern>
      ))}
    </svg>
  );
}

export function Swatch({ band }: { band: string }): JSX.Element {
  return (
    <svg class="swatch" width="12" height="12" aria-hidden="true">
      <rect width="12" height="12" rx="2" fill={`url(#${band})`} />
    </svg>
  );
}

export function Legend(): JSX.Element {
  return (
    <ul class="legend" aria-label="Outcomes in the charts">
      {BANDS.toReversed().map(({ id, label }) => (
        <li key={id}>
          <Swatch band={id} /> {label}
        </li>
      ))}
    </ul>
  );
}

export function Sparkline({ history }: Pick<CommandRow, 'history'>): JSX.Element {
  const tops = stack(history);
  const scale = HEIGHT / Math.max(1, ...tops.at(-1)!);
  // Each band is drawn from the baseline up, the tallest first.
  const shapes = BANDS.map(({ id, outcomes }, band) => {
    if (!outcomes.some((outcome) => history[outcome])) return null;
    const steps = tops[band]!.map((top) => `V${HEIGHT - Math.ceil(top * scale)}h${STEP}`);
    return <path key={id} d={`M0 ${HEIGHT}${steps.join('')}V${HEIGHT}z`} fill={`url(#${id})`} />;
  });
  return (
    <svg
      class="sparkline"
      viewBox={`0 0 ${SLOT_COUNT * STEP} ${HEIGHT}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      {shapes.reverse()}
    </svg>
  );
}
