import type { JSX } from 'preact';
import type { GroupSnapshot } from '../../snapshot/snapshot.js';
import type { Overview, ReplicaRow } from '../view.js';
import { count, rate, share } from './format.js';
import { Load } from './load.js';
import { Errors, Name, Section, Slots, Table } from './parts.js';
import { Service } from './services.js';

const SHOWN_GROUPS = 6;

function Replicas({ replicas }: { replicas: ReplicaRow[] }): JSX.Element {
  return (
    <Table
      head={['Replica', 'Calls/s', 'Errors', 'Load', 'Open']}
      rows={replicas
        .toSorted((a, b) => b.notClosed - a.notClosed || a.name.localeCompare(b.name))
        .map(({ name, rate: perSecond, outcomes, utilization, notClosed }) => [
          name,
          rate(perSecond),
          <Errors among={outcomes} />,
          utilization === undefined ? '–' : share(utilization),
          <span class={notClosed > 0 ? 'alarm' : 'muted'}>{notClosed}</span>,
        ])}
    />
  );
}

function Bulkheads({ groups }: { groups: GroupSnapshot[] }): JSX.Element {
  const fullest = groups
    .toSorted((a, b) => b.peak / b.limit - a.peak / a.limit)
    .slice(0, SHOWN_GROUPS);
  return (
    <Table
      head={['Group', 'Peak', 'Slots']}
      rows={fullest.map((group) => [
        <>
          <Name text={group.name} />
          {group.adaptive && <small>adaptive, up to {count(group.maxConcurrent)}</small>}
        </>,
        count(group.peak),
        <Slots group={group} />,
      ])}
    />
  );
}

export function Side({ services, groups, fleet, load }: Overview): JSX.Element {
  return (
    <aside>
      {services.length > 0 && (
        <Section title="Services">
          {services.map((service) => (
            <Service key={service.name} service={service} replicas={fleet?.replicas.length ?? 1} />
          ))}
        </Section>
      )}
      <Load load={load} inFleet={fleet !== undefined} />
      {fleet && (
        <Section title="Replicas">
          <Replicas replicas={fleet.replicas} />
        </Section>
      )}
      {groups.length > 0 && (
        <Section title="Fullest bulkheads">
          <Bulkheads groups={groups} />
        </Section>
      )}
    </aside>
  );
}
