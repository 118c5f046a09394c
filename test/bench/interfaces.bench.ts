// Each way of making a protected call, beside opossum, with 100 calls in flight. "Small" work
// returns a string at once; "large" work takes and returns 500 objects after a turn of the event
// loop. Each figure is the median of three fresh processes, taken in turns.
import { measure } from './call-cost/measure.js';
import { ratioFinding, type Finding, type Suite } from './harness.js';

const DOORS = {
  method: 'Promise method',
  observable: 'Observable method',
  run: '`run`',
  command: 'Command class',
} as const;

export default (async () => {
  const findings: Finding[] = [];
  for (const [door, name] of Object.entries(DOORS) as [keyof typeof DOORS, string][]) {
    for (const [work, size] of [
      ['healthy', 'small'],
      ['large', 'large'],
    ] as const) {
      const rates = await measure(['noContext', 'defaults', 'opossum'], {
        door,
        work,
        inFlight: 100,
      });
      findings.push(
        ratioFinding(
          `${name}, ${size}, \`context: false\``,
          rates.noContext,
          'opossum',
          rates.opossum,
          2,
        ),
        ratioFinding(`${name}, ${size}, defaults`, rates.defaults, 'opossum', rates.opossum, 1),
      );
    }
  }
  return findings;
}) satisfies Suite;
