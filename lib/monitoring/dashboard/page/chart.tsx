import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { SLOT_COUNT, SLOT_LENGTH } from '../../../engine/stats/timeline.js';
import { sum } from '../../sum.js';
import type { CommandRow } from '../view.js';
import { BANDS, stack, TILE, type Band } from './bands.js';
import { count, rate } from './format.js';
import { Swatch } from './sparkline.js';

const HEIGHT = 170;
const SLOT_SECONDS = SLOT_LENGTH / 1000;
const SECONDS = Array.from(
  { length: SLOT_COUNT },
  (_, slot) => (slot + 1 - SLOT_COUNT) * SLOT_SECONDS,
);

/** Steps such as 0.25 would be rounded into uneven labels. */
const RATE_STEPS = [0.1, 1, 10, 100, 1e3, 1e4, 1e5].flatMap((unit) => [unit, 2 * unit, 5 * unit]);

function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function fillFor({ id, texture }: Band, { ctx }: uPlot): CanvasPattern {
  const side = Math.round(TILE * devicePixelRatio);
  const tile = new OffscreenCanvas(side, side).getContext('2d')!;
  tile.scale(side / TILE, side / TILE);
  tile.fillStyle = colour(id);
  tile.fillRect(0, 0, TILE, TILE);
  tile.strokeStyle = colour('texture');
  tile.stroke(new Path2D(texture));
  return ctx.createPattern(tile.canvas, 'repeat')!;
}

function createPlot(holder: HTMLElement, onPoint: (slot: number | undefined) => void): uPlot {
  const axis = { stroke: () => colour('muted'), font: '11px system-ui', ticks: { show: false } };
  const options: uPlot.Options = {
    width: holder.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { time: false, range: [-SLOT_COUNT * SLOT_SECONDS, SLOT_SECONDS / 2] },
      y: { range: (_plot, _min, max) => [0, Math.max(1, max * 1.1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        incrs: [60],
        space: 30,
        grid: { show: false },
        values: (_plot, splits) => splits.map((at) => (at === 0 ? 'now' : `${-at / 60} min`)),
      },
      {
        ...axis,
        size: 48,
        incrs: RATE_STEPS,
        grid: { stroke: () => colour('line'), width: 1 },
        values: (_plot, splits) => splits.map((perSecond) => `${rate(perSecond)}/s`),
      },
    ],
    series: [
      {},
      ...BANDS.toReversed().map((band): uPlot.Series => ({
        paths: uPlot.paths.bars!({ size: [0.85] }),
        width: 0,
        points: { show: false },
        fill: (plot) => fillFor(band, plot),
      })),
    ],
  };
  return new uPlot(options, [], holder);
}

/** Stacked outcomes, with the counts of the whole chart or of the slot under the pointer. */
export function Chart({ history }: Pick<CommandRow, 'history'>): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointedAt, setPointedAt] = useState<number | undefined>(undefined);
  const tops = stack(history);

  useEffect(() => {
    const element = holder.current!;
    const created = (plot.current = createPlot(element, setPointedAt));
    const sizes = new ResizeObserver(() =>
      created.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      created.destroy();
    };
  }, []);

  useEffect(() => {
    const series = tops.toReversed().map((band) => band.map((top) => top / SLOT_SECONDS));
    plot.current!.setData([SECONDS, ...series]);
  }, [history]);

  const topOf = (band: number): number =>
    pointedAt === undefined ? sum(tops[band] ?? [], (top) => top) : (tops[band]?.[pointedAt] ?? 0);
  return (
    <figure>
      <div ref={holder} class="plot" aria-hidden="true" />
      <figcaption>
        <ul class="legend">
          <li>{pointedAt === undefined ? 'In 5 minutes:' : `In these ${SLOT_SECONDS} s:`}</li>
          {BANDS.map(
            ({ id, label, outcomes }, band) =>
              outcomes.some((outcome) => history[outcome]) && (
                <li key={id}>
                  <Swatch band={id} /> {label} <b>{count(topOf(band) - topOf(band - 1))}</b>
                </li>
              ),
          ).reverse()}
        </ul>
      </figcaption>
    </figure>
  );
}
