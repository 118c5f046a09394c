import type { JSX } from 'preact';
import type { LoadSnapshot } from '../../snapshot/snapshot.js';
import { count, rate, share } from './format.js';
import { Meter, Section, Table } from './parts.js';

/** The event loop's utilization from which requests begin to wait for each other. */
const SATURATED = 0.9;

function perSecond(value: number | undefined): string {
  return value === undefined ? '–' : rate(value);
}

/** How busy the app itself is, and which requests it is refusing for that reason. */
export function Load({ load, inFleet }: { load: LoadSnapshot; inFleet: boolean }): JSX.Element {
  const { utilization, waiting, priorities } = load;
  return (
    <Section title="Own load">
      <p class="load">
        <span>
          Event loop <b>{share(utilization)}</b> busy{inFleet && ' on the busiest replica'}
          {waiting > 0 && `, ${count(waiting)} waiting`}
        </span>
        <Meter share={utilization} full={utilization >= SATURATED} />
      </p>
      {priorities.length === 0 ? (
        <small>Shedding is off.</small>
      ) : (
        <Table
          head={['Priority', 'Served/s', 'Shed/s', 'Shed in all']}
          rows={priorities.map(({ name, servedRate, shedRate, shed }) => [
            name,
            perSecond(servedRate),
            <span class={shedRate ? 'alarm' : 'muted'}>{perSecond(shedRate)}</span>,
            <span class="muted">{count(shed)}</span>,
          ])}
        />
      )}
    </Section>
  );
}
