import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { CommandDetail, CommandRow, Overview } from '../view.js';
import { Actions } from './actions.js';
import { assess, notesOn } from './assess.js';
import { Chart } from './chart.js';
import {
  ByReplica,
  Causes,
  Changes,
  Counters,
  Latencies,
  Now,
  Options,
} from './detail-sections.js';
import { Badge, Name } from './parts.js';
import { usePolled } from './server.js';

interface Props {
  readonly row: CommandRow;
  readonly overview: Overview;
  readonly isStale: boolean;
  /** The page's warnings, which the dialog would cover. */
  readonly notices: ComponentChildren;
  readonly onClose: () => void;
}

function reachOf(fleet: Overview['fleet']): string {
  if (fleet === undefined) return '';
  return fleet.connected ? ', on every replica' : ', on one replica until the fleet is back';
}

export function Detail({ row: listed, overview, isStale, notices, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { data: detail, trouble } = usePolled<CommandDetail>(
    `command?${new URLSearchParams({ key: listed.key })}`,
  );
  const row = detail && !trouble ? detail.row : listed;
  useLayoutEffect(() => dialog.current!.showModal(), []);

  const { admin, fleet, groups } = overview;
  const close = (): void => dialog.current!.close();
  return (
    <dialog
      ref={dialog}
      aria-labelledby="detail-title"
      onClose={onClose}
      onMouseDown={({ target }) => target === dialog.current && close()}
    >
      <div class={isStale ? 'sheet stale' : 'sheet'}>
        <header>
          <h2 id="detail-title">
            <Name text={row.key} />
          </h2>
          <Badge {...assess(row)} />
          <button onClick={close}>Close</button>
          <p class="muted">{[`Group ${row.group}`, ...notesOn(row)].join(' · ')}</p>
          {notices}
        </header>
        <Now row={row} group={groups.find(({ name }) => name === row.group)} />
        <Chart history={row.history} />
        {admin && (
          <Actions row={row} options={detail?.options ?? []} admin={admin} reach={reachOf(fleet)} />
        )}
        {detail && (
          <>
            {fleet && <ByReplica detail={detail} />}
            <Causes detail={detail} />
            <Changes detail={detail} />
            <Latencies detail={detail} />
            <Counters detail={detail} />
            <Options detail={detail} />
          </>
        )}
      </div>
    </dialog>
  );
}
