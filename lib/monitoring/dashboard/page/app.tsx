import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Overview } from '../view.js';
import { Commands } from './commands.js';
import { Detail } from './detail.js';
import { counted } from './format.js';
import { MissingCommand } from './missing-command.js';
import { Badge } from './parts.js';
import { useSelection } from './selection.js';
import { usePolled, type Polled } from './server.js';
import { Side } from './side.js';
import { BandPatterns } from './sparkline.js';
import { headline, Summary } from './summary.js';
import { ThemeSwitch } from './theme.js';

function Notices({ data, at, trouble }: Polled<Overview>): JSX.Element | null {
  if (trouble) {
    return (
      <p role="alert" class="notice bad">
        <b>Disconnected.</b> {trouble} {at && `These figures are from ${at.toLocaleTimeString()}. `}
        Trying again every second.
      </p>
    );
  }
  if (data?.fleet?.connected !== false) return null;
  return (
    <p role="alert" class="notice warn">
      <b>Cut off from the fleet.</b> Figures and actions cover only the replica that answers.
    </p>
  );
}

function Connection({ data, trouble }: Polled<Overview>): JSX.Element {
  if (trouble) return <Badge tone="bad" label="Offline" />;
  return data ? <Badge tone="good" label="Live" /> : <Badge tone="quiet" label="Connecting" />;
}

/** For the tab's title, which must not go on saying that all is well once nobody checks. */
function statusOf({ data, trouble, paused }: Polled<Overview>): string {
  if (paused) return 'Paused';
  if (trouble) return 'Disconnected';
  return data ? headline(data).text : 'Connecting';
}

export function App(): JSX.Element {
  const polled = usePolled<Overview>('overview');
  const [selected, deselect] = useSelection();
  const { data: overview, trouble } = polled;
  const row = overview?.commands.find(({ key }) => key === selected);
  const fleet = overview?.fleet;

  const status = statusOf(polled);
  useEffect(() => void (document.title = `${status} · Breakwater`), [status]);

  return (
    <>
      <BandPatterns />
      <header class="top">
        <h1>Breakwater</h1>
        <span class="muted">
          {fleet ? `${fleet.name} · ${counted(fleet.replicas.length, 'replica')}` : location.host}
        </span>
        <Connection {...polled} />
        <ThemeSwitch />
        <Notices {...polled} />
        {overview && (
          <MissingCommand commands={overview.commands} selected={selected} deselect={deselect} />
        )}
      </header>
      {overview && (
        <main class={trouble ? 'stale' : undefined}>
          <Summary {...overview} />
          <Commands {...overview} />
          <Side {...overview} />
        </main>
      )}
      {overview && row && (
        <Detail
          key={row.key}
          row={row}
          overview={overview}
          isStale={trouble !== undefined}
          notices={<Notices {...polled} />}
          onClose={deselect}
        />
      )}
    </>
  );
}
