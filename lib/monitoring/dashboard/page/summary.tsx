import type { JSX } from 'preact';
import { sum } from '../../sum.js';
import { outcomeRates } from '../outcome-rates.js';
import type { Overview } from '../view.js';
import { isUnhealthy, type Tone } from './assess.js';
import { count, counted, rate } from './format.js';
import { Errors, Figure, Icon } from './parts.js';
import { countIn } from './services.js';

export function headline({ commands, services, load }: Overview): { tone: Tone; text: string } {
  const unhealthy = commands.filter(isUnhealthy);
  const refusing = unhealthy.filter(
    ({ state, forced, settings }) =>
      state !== 'closed' && (forced || !settings.circuit?.observeOnly),
  );
  const open = refusing.filter(({ state }) => state === 'open').length;
  const halfOpen = refusing.length - open;
  const others = unhealthy.length - refusing.length;
  const ejected = sum(services, (service) => countIn(service, 'ejected'));
  const failing = sum(services, (service) => countIn(service, 'failing'));
  const phrases = [
    load.priorities.some(({ shedRate }) => shedRate) && 'Shedding requests',
    open > 0 && `${counted(open, 'circuit')} open`,
    halfOpen > 0 && `${counted(halfOpen, 'circuit')} half-open`,
    others > 0 && `${counted(others, 'command')} degraded`,
    ejected > 0 && `${counted(ejected, 'instance')} ejected`,
    failing > 0 && `${counted(failing, 'instance')} failing`,
  ].filter(Boolean);
  if (phrases.length === 0) return { tone: 'good', text: 'All circuits are closed' };
  return { tone: open > 0 ? 'bad' : 'warn', text: phrases.join(', ') };
}

export function Summary(overview: Overview): JSX.Element {
  const { commands } = overview;
  const { tone, text } = headline(overview);
  return (
    <section class="card summary" aria-label="Summary">
      <h2 aria-live="polite">
        <Icon tone={tone} />
        <span>
          {text.split(/(?<=, )/).map((phrase) => (
            <span>{phrase}</span>
          ))}
        </span>
      </h2>
      <dl class="figures">
        <Figure label="Calls/s">{rate(sum(commands, (row) => row.rate))}</Figure>
        <Figure label="Errors">
          <Errors among={outcomeRates(commands)} />
        </Figure>
        <Figure label="Running">{count(sum(commands, (row) => row.active))}</Figure>
        <Figure label="Queued">{count(sum(commands, (row) => row.queued))}</Figure>
      </dl>
    </section>
  );
}
