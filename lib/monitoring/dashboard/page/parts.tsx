import type { ComponentChildren, JSX } from 'preact';
import type { Counts, GroupSnapshot } from '../../snapshot/snapshot.js';
import type { CommandRow } from '../view.js';
import { errorShare, FAILING_SHARE, type Assessment, type Tone } from './assess.js';
import { count, millis, share } from './format.js';

/** A shape for each tone, so that colour is never the only sign. */
const ICONS: Record<Tone, string> = {
  bad: 'M3 3l6 6M9 3l-6 6',
  warn: 'M6 2v5M6 9.9v.1',
  good: 'M2.5 6.5l2.5 2.5 4.5-5.5',
  quiet: 'M3 6h6',
};

export function Icon({ tone }: { tone: Tone }): JSX.Element {
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={ICONS[tone]} />
    </svg>
  );
}

export function Badge({ tone, label }: Pick<Assessment, 'tone' | 'label'>): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Icon tone={tone} />
      {label}
    </span>
  );
}

export function Errors({ among }: { among: Counts }): JSX.Element {
  const errors = errorShare(among);
  const emphasis = errors >= FAILING_SHARE ? 'alarm' : errors === 0 ? 'muted' : undefined;
  return <span class={emphasis}>{share(errors)}</span>;
}

export function latencyAt(
  { latency }: Pick<CommandRow, 'latency'>,
  point: keyof CommandRow['latency'],
): string {
  return latency.count === 0 ? '–' : millis(latency[point]);
}

/** A long name wraps after its dots and slashes. Only a part too long for a line breaks inside. */
export function Name({ text }: { text: string }): JSX.Element {
  return <>{text.split(/(?<=[./:])(?=\w)/).map((part) => [part, <wbr />])}</>;
}

export function Meter(props: { share: number; full: boolean }): JSX.Element {
  return (
    <span class={props.full ? 'meter full' : 'meter'}>
      <span style={{ width: `${Math.min(100, props.share * 100)}%` }} />
    </span>
  );
}

export function Slots({ group }: { group: GroupSnapshot }): JSX.Element {
  const { slotsTaken, limit, queued } = group;
  return (
    <span class="slots">
      <span>
        {count(slotsTaken)} <span class="muted">/ {count(limit)}</span>
        {queued > 0 && <b> +{count(queued)} queued</b>}
      </span>
      <Meter share={slotsTaken / limit} full={slotsTaken >= limit} />
    </span>
  );
}

export function Figure(props: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{props.label}</dt>
      <dd>{props.children}</dd>
    </div>
  );
}

/** The first cell of each row names it. */
export function Table(props: { head: string[]; rows: ComponentChildren[][] }): JSX.Element {
  return (
    <table class="facts">
      <thead>
        <tr>
          {props.head.map((title) => (
            <th scope="col">{title}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map(([name, ...cells]) => (
          <tr>
            <th scope="row">{name}</th>
            {cells.map((cell) => (
              <td>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Section(props: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section aria-label={props.title}>
      <h3>{props.title}</h3>
      {props.children}
    </section>
  );
}
