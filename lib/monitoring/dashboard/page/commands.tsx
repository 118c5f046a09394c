import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { GroupSnapshot } from '../../snapshot/snapshot.js';
import type { CommandRow, Overview } from '../view.js';
import { assess, errorShare, notesOn } from './assess.js';
import { count, rate } from './format.js';
import { useOnScreen } from './on-screen.js';
import { Badge, Errors, latencyAt, Name, Slots } from './parts.js';
import { linkTo } from './selection.js';
import { Legend, Sparkline } from './sparkline.js';

const PAGE_SIZE = 100;
const names = new Intl.Collator('en', { numeric: true });

/** The lowest score comes first, and equal ones go by name. */
const ORDERS: Record<string, (row: CommandRow) => number> = {
  'Unhealthy first': (row) => assess(row).rank,
  Name: () => 0,
  Busiest: (row) => -row.rate,
  'Most errors': (row) => -errorShare(row.recent),
  Slowest: (row) => -row.latency.p99,
};

function arrange(commands: CommandRow[], search: string, order: string): CommandRow[] {
  const words = search.toLowerCase().split(/\s+/);
  return commands
    .filter(({ key, group }) =>
      words.every((word) => `${key} ${group}`.toLowerCase().includes(word)),
    )
    .map((row) => ({ row, score: ORDERS[order]!(row) }))
    .sort((a, b) => a.score - b.score || names.compare(a.row.key, b.row.key))
    .map(({ row }) => row);
}

interface RowProps {
  readonly row: CommandRow;
  readonly group: GroupSnapshot | undefined;
}

function Cells({ row, group }: RowProps): JSX.Element {
  const notes = notesOn(row);
  if (notes.length === 0 && row.group !== row.key) notes.push(row.group);
  const hasSlots = group && row.settings.bulkhead && !row.partitions;
  return (
    <>
      <div role="rowheader" class="name">
        <a href={linkTo(row.key)}>
          <Name text={row.key} />
        </a>
        <small>{notes.join(' · ')}</small>
      </div>
      <div role="cell" class="state">
        <Badge {...assess(row)} />
      </div>
      <div role="cell" class="history">
        <Sparkline history={row.history} />
      </div>
      <div role="cell" data-label="Calls/s">
        {rate(row.rate)}
      </div>
      <div role="cell" data-label="Errors">
        <Errors among={row.recent} />
      </div>
      <div role="cell" data-label="p50">
        {latencyAt(row, 'p50')}
      </div>
      <div role="cell" data-label="p99">
        {latencyAt(row, 'p99')}
      </div>
      <div role="cell" data-label="Bulkhead">
        {hasSlots ? <Slots group={group} /> : `${count(row.active)} running`}
      </div>
    </>
  );
}

/** Off screen it is redrawn only when its state changes, which keeps a long list smooth. */
function Row(props: RowProps): JSX.Element {
  const [ref, onScreen] = useOnScreen();
  const { label, tone } = assess(props.row);
  const cells = useMemo(() => <Cells {...props} />, [onScreen ? props.row : label]);
  return (
    <div ref={ref} role="row" class={`row ${tone}`}>
      {cells}
    </div>
  );
}

const COLUMNS = [
  'Command',
  'Circuit',
  'Last 5 minutes',
  'Calls/s',
  'Errors',
  'p50',
  'p99',
  'Bulkhead',
];

export function Commands({ commands, groups }: Overview): JSX.Element {
  const [search, setSearch] = useState('');
  const [order, setOrder] = useState('Unhealthy first');
  const [limit, setLimit] = useState(PAGE_SIZE);
  const searchBox = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      searchBox.current!.focus();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  // A row loses the focus when it moves.
  const focused = document.activeElement as HTMLElement | null;
  useLayoutEffect(() => {
    if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
  });

  const found = arrange(commands, search, order);
  const byName = new Map(groups.map((group) => [group.name, group]));
  return (
    <section class="card commands" aria-label="Commands">
      <div class="toolbar">
        <h2>
          Commands <span class="muted">{count(found.length)}</span>
        </h2>
        <input
          ref={searchBox}
          type="search"
          aria-label="Search commands and groups"
          placeholder="Search ( / )"
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <select aria-label="Order" onChange={({ currentTarget }) => setOrder(currentTarget.value)}>
          {Object.keys(ORDERS).map((name) => (
            <option>{name}</option>
          ))}
        </select>
      </div>
      <div role="table" aria-label="Commands">
        <div role="row" class="row head">
          {COLUMNS.map((title) => (
            <div role="columnheader">{title}</div>
          ))}
        </div>
        {found.slice(0, limit).map((row) => (
          <Row key={row.key} row={row} group={byName.get(row.group)} />
        ))}
      </div>
      {found.length === 0 && (
        <p class="empty">
          {commands.length === 0 ? 'This app has no commands yet.' : 'No command matches.'}
        </p>
      )}
      {found.length > limit && (
        <p class="empty">
          <button onClick={() => setLimit(limit * 5)}>
            Show {count(Math.min(found.length, limit * 5) - limit)} more
          </button>
        </p>
      )}
      <Legend />
    </section>
  );
}
