// A real Postgres behind a `pg` pool of 10, with queries of 50 ms, behind a command with default
// options. Calls arrive at random for 20 s from a cold start, so the figure includes the timeouts
// from which the limit is learnt. Capacity is measured first, with no command. LOAD=3 runs one row.
import { startPostgres } from '../databases/postgres.js';
import { runProgram, type Finding, type Suite } from './harness.js';
import type { Result, Trial } from './pool/program.js';

const percent = (share: number) => `${(share * 100).toFixed(1)}%`;

async function overload(trial: Trial): Promise<Finding> {
  const { capacity, whole, settled, shortCircuited } = await runProgram<Result>(
    new URL('pool/program.js', import.meta.url),
    trial,
  );
  return {
    work: `A pool of 10 behind a default command, offered ${trial.load}x its capacity`,
    result: `${percent(whole)} of ${Math.round(capacity)}/s answered, ${percent(settled)} in the last 10 s; the circuit ${shortCircuited === 0 ? 'stayed closed' : 'opened'}`,
    goal: '85%, circuit closed',
    met: whole >= 0.85 && shortCircuited === 0,
  };
}

const suite: Suite = async () => {
  const postgres = await startPostgres();
  const findings: Finding[] = [];
  try {
    for (const load of process.env.LOAD ? [Number(process.env.LOAD)] : [2, 3])
      findings.push(await overload({ connection: postgres.connection, load }));
  } finally {
    await postgres.close();
  }
  return findings;
};

export default suite;
