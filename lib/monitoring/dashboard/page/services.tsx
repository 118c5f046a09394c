import type { JSX } from 'preact';
import type { InstanceSnapshot, ServiceSnapshot } from '../../snapshot/snapshot.js';
import type { Assessment } from './assess.js';
import { causeText } from './causes.js';
import { count, millis, rate, share, span } from './format.js';
import { Badge, Name } from './parts.js';

/** A longer list starts folded, unless an instance is in trouble. */
const FEW_INSTANCES = 5;

const HEALTH = {
  ejected: { tone: 'bad', label: 'Ejected' },
  failing: { tone: 'warn', label: 'Failing' },
  draining: { tone: 'quiet', label: 'Draining' },
  unverified: { tone: 'quiet', label: 'Unverified' },
  healthy: { tone: 'good', label: 'Healthy' },
} as const;
type Health = keyof typeof HEALTH;

const EJECTED_FOR: Record<string, string> = {
  'consecutive-failures': 'failures in a row',
  'error-rate': 'more errors than its peers',
};

/** Only a recent answer shows that an instance is up: one that gets no calls may have gone. */
function healthOf({ ejected, state, rate: perSecond }: InstanceSnapshot): Health {
  if (ejected > 0) return 'ejected';
  if (state === 'failing' || state === 'draining') return state;
  return perSecond ? 'healthy' : 'unverified';
}

export function countIn({ instances }: ServiceSnapshot, health: Health): number {
  return instances.filter((instance) => healthOf(instance) === health).length;
}

function figuresOf({
  rate: perSecond,
  errorShare = 0,
  latency,
  inFlight,
}: InstanceSnapshot): string[] {
  const figures = perSecond
    ? [`${rate(perSecond)}/s`, `${share(errorShare)} errors`]
    : ['no recent calls'];
  if (latency !== undefined) figures.push(millis(latency));
  if (inFlight > 0) figures.push(`${count(inFlight)} in flight`);
  return figures;
}

function troubleWith(instance: InstanceSnapshot, replicas: number): string[] {
  const { ejected, ejectedFor, ejectionReason: reason, lastFailure, state } = instance;
  const trouble: string[] = [];
  if (lastFailure && (ejected > 0 || state === 'failing')) trouble.push(causeText(lastFailure));
  if (reason) trouble.push(EJECTED_FOR[reason] ?? reason);
  if (ejected > 0 && replicas > 1) trouble.push(`by ${ejected} of ${replicas} replicas`);
  if (ejected > 0) trouble.push(`${span(ejectedFor)} left`);
  return trouble;
}

function Instance(props: { instance: InstanceSnapshot; replicas: number }): JSX.Element {
  const { instance, replicas } = props;
  return (
    <li>
      <span>
        <Name text={instance.url} />
      </span>
      <Badge {...HEALTH[healthOf(instance)]} />
      <small>{figuresOf(instance).join(' · ')}</small>
      <small>{troubleWith(instance, replicas).join(' · ')}</small>
    </li>
  );
}

function verdictOn(service: ServiceSnapshot): Pick<Assessment, 'tone' | 'label'> {
  const total = service.instances.length;
  if (total === 0) return { tone: 'bad', label: 'None known' };
  const healthy = countIn(service, 'healthy');
  const label = `${healthy} of ${total}`;
  if (countIn(service, 'ejected') + countIn(service, 'failing') > 0) {
    return { tone: healthy === 0 ? 'bad' : 'warn', label };
  }
  if (healthy === 0) return HEALTH.unverified;
  return { tone: 'good', label: healthy < total ? `${label} in use` : label };
}

export function Service(props: { service: ServiceSnapshot; replicas: number }): JSX.Element {
  const { name, instances } = props.service;
  const verdict = verdictOn(props.service);
  const isTroubled = verdict.tone === 'bad' || verdict.tone === 'warn';
  return (
    <details class="service" open={isTroubled || instances.length <= FEW_INSTANCES}>
      <summary>
        <b>{name}</b>
        <Badge {...verdict} />
      </summary>
      <ul>
        {instances.map((instance) => (
          <Instance key={instance.url} instance={instance} replicas={props.replicas} />
        ))}
      </ul>
    </details>
  );
}
