import type { JSX } from 'preact';
import type { GroupSnapshot, InstanceSnapshot, ServiceSnapshot } from '../../snapshot/snapshot.js';
import type { Overview, ReplicaRow } from '../view.js';
import { count, rate, span } from './format.js';
import { Badge, Errors, Section, Slots, Table } from './parts.js';

const SHOWN_GROUPS = 6;
/** A longer list starts folded, unless an instance is ejected. */
const FEW_INSTANCES = 5;

function Instance(props: { instance: InstanceSnapshot; replicas: number }): JSX.Element {
  const { url, inFlight, ejected, ejectedFor } = props.instance;
  const by = props.replicas > 1 ? `by ${ejected} of ${props.replicas} replicas, ` : '';
  return (
    <li>
      <span>
        {url}
        {ejected > 0 && <small>{`${by}${span(ejectedFor)} left`}</small>}
      </span>
      {ejected > 0 ? (
        <Badge tone="bad" label="Ejected" />
      ) : (
        <span class="muted">{count(inFlight)} in flight</span>
      )}
    </li>
  );
}

function Service(props: { service: ServiceSnapshot; replicas: number }): JSX.Element {
  const { name, instances } = props.service;
  const inUse = instances.filter(({ ejected }) => ejected === 0).length;
  const tone = inUse === 0 ? 'bad' : inUse < instances.length ? 'warn' : 'good';
  return (
    <details class="service" open={tone !== 'good' || instances.length <= FEW_INSTANCES}>
      <summary>
        <b>{name}</b>
        <Badge
          tone={tone}
          label={instances.length ? `${inUse} of ${instances.length}` : 'None known'}
        />
      </summary>
      <ul>
        {instances.map((instance) => (
          <Instance key={instance.url} instance={instance} replicas={props.replicas} />
        ))}
      </ul>
    </details>
  );
}

function Replicas({ replicas }: { replicas: ReplicaRow[] }): JSX.Element {
  return (
    <Table
      head={['Replica', 'Calls/s', 'Errors', 'Open']}
      rows={replicas
        .toSorted((a, b) => b.notClosed - a.notClosed || a.name.localeCompare(b.name))
        .map(({ name, rate: perSecond, outcomes, notClosed }) => [
          name,
          rate(perSecond),
          <Errors among={outcomes} />,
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
          {group.name}
          {group.adaptive && <small>adaptive, up to {count(group.maxConcurrent)}</small>}
        </>,
        count(group.peak),
        <Slots group={group} />,
      ])}
    />
  );
}

export function Side({ services, groups, fleet }: Overview): JSX.Element {
  return (
    <aside>
      {services.length > 0 && (
        <Section title="Services">
          {services.map((service) => (
            <Service key={service.name} service={service} replicas={fleet?.replicas.length ?? 1} />
          ))}
        </Section>
      )}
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
