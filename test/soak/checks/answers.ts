import { describe, type Result } from '../load.js';
import type { Vitals } from '../programs/messages.js';
import { SPOILERS } from '../programs/spoilers.js';
import type { Storm } from '../storm.js';
import type { System } from '../system.js';
import { Tally } from '../tally.js';
import { unless, type Check } from './check.js';

/** A run in which nothing went wrong would pass every other check. */
export function checkStorm({ events, wrong }: Storm, { spoiled }: System): Check {
  const kinds = Object.keys(SPOILERS);
  return {
    name: 'Faults strike; admin and viewers are served',
    figures: `${events.toString()}; replies spoiled in ${spoiled.size} ways`,
    faults: [...wrong, ...kinds.flatMap((how) => unless(spoiled.has(how), `no reply had: ${how}`))],
  };
}

/** As the callers saw it, as the server's responses did, and as the commands counted. */
export function checkAnswers(results: Result[], vitals: Vitals): Check {
  const verdicts = new Tally();
  for (const { verdict } of results) verdicts.add(verdict);
  return {
    name: 'Every request gets one right answer',
    figures: `${results.length} requests: ${verdicts.toString()}`,
    faults: [
      ...unless(vitals.unanswered === 0, `${vitals.unanswered} responses were never ended`),
      ...unless(vitals.answeredTwice === 0, `${vitals.answeredTwice} responses were ended twice`),
      ...Object.entries(vitals.calls).flatMap(([key, { made, outcomes }]) =>
        unless(made === outcomes, `${key} counted ${outcomes} outcomes for ${made} calls`),
      ),
      ...results.filter(({ verdict }) => verdict === 'wrong' || verdict === 'lost').map(describe),
    ],
  };
}

export function checkWrites(results: Result[], { writes }: System): Check {
  const posts = results.filter(({ route }) => route.writes);
  const faults = posts.flatMap((result) => {
    const arrivals = writes.of(result.id);
    const least = result.verdict === 'real' ? 1 : 0;
    const most = result.verdict === 'refused' ? 0 : 1;
    return unless(arrivals >= least && arrivals <= most, `${describe(result)}arrived ${arrivals}x`);
  });
  const twice = [...writes.values()].filter((arrivals) => arrivals > 1).length;
  return {
    name: 'No POST arrives twice, or after a refusal',
    figures: `${posts.length} sent, ${writes.size} arrived, ${twice} of them twice`,
    faults,
  };
}

export function checkUnhandled({ unhandled }: System): Check {
  return {
    name: 'No unhandled rejection, error or warning',
    figures: `${unhandled.length}`,
    faults: unhandled,
  };
}
