// A decorated service method beside opossum and cockatiel, with a timeout, a breaker, a cap and a
// fallback on in all three. The work is an async function that returns at once, so the figures are
// each library's own cost. Each figure is the median of three fresh processes, taken in turns.
import { measure } from './call-cost/measure.js';
import { ratioFinding, type Finding, type Suite } from './harness.js';

export default (async () => {
  const findings: Finding[] = [];
  for (const inFlight of [1, 100]) {
    const trial = { door: 'method', inFlight } as const;
    const load = `${inFlight} in flight`;
    const healthy = await measure(['noContext', 'defaults', 'opossum', 'cockatiel'], {
      ...trial,
      work: 'healthy',
    });
    const failing = await measure(['noContext', 'defaults', 'opossumLean'], {
      ...trial,
      work: 'failing',
    });
    const open = await measure(['noContext', 'defaults', 'opossum'], { ...trial, work: 'open' });
    const lean = 'opossum without percentiles';
    findings.push(
      ratioFinding(
        `Healthy, \`context: false\`, ${load}`,
        healthy.noContext,
        'opossum',
        healthy.opossum,
        2,
      ),
      ratioFinding(`Healthy, defaults, ${load}`, healthy.defaults, 'opossum', healthy.opossum, 1),
      ratioFinding(
        `Healthy, defaults, ${load}`,
        healthy.defaults,
        'cockatiel',
        healthy.cockatiel,
        10,
      ),
      ratioFinding(
        `A tenth failing, \`context: false\`, ${load}`,
        failing.noContext,
        lean,
        failing.opossumLean,
        2,
      ),
      ratioFinding(
        `A tenth failing, defaults, ${load}`,
        failing.defaults,
        lean,
        failing.opossumLean,
        2,
      ),
      ratioFinding(
        `Circuit open, \`context: false\`, ${load}`,
        open.noContext,
        'opossum',
        open.opossum,
        5,
      ),
      ratioFinding(`Circuit open, defaults, ${load}`, open.defaults, 'opossum', open.opossum, 5),
    );
  }
  return findings;
}) satisfies Suite;
