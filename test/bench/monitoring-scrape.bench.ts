// How long a Prometheus scrape holds the event loop, by Node's own monitor of its delays. Each
// command has had a success and a failure, and is in a group of its own.
import { runProgram, type Finding, type Suite } from './harness.js';
import type { ScrapeTimings } from './monitoring/scrape.js';

const SCRAPE = new URL('monitoring/scrape.js', import.meta.url);

const describe = ({ block, total }: ScrapeTimings['endpoint']) =>
  `longest block ${block.toFixed(1)} ms; ${total.toFixed(0)} ms in all`;

const suite: Suite = async () => {
  const findings: Finding[] = [];
  for (const commands of [100, 2500, 9900]) {
    const { endpoint, registry } = await runProgram<ScrapeTimings>(SCRAPE, commands);
    findings.push(
      {
        work: `A scrape of /metrics with ${commands.toLocaleString('en-US')} commands`,
        result: describe(endpoint),
        goal: 'no block over 20 ms',
        met: endpoint.block < 20,
      },
      { work: "The same through the app's own prom-client registry", result: describe(registry) },
    );
  }
  return findings;
};
export default suite;
