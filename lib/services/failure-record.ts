/** A record remembers about this many results, and forgets half of them in `HALF_LIFE` ms. */
const MEMORY = 100;
const HALF_LIFE = 30_000;
/** Failing less often than this is never held against an instance. */
export const NOTABLE_SHARE = 0.05;
/** Nor are odds of failing that are under this many times the peers'. */
const NOTABLE_ODDS = 3;

export interface Results {
  readonly requests: number;
  readonly failures: number;
}

/** An instance's recent results. Older ones weigh less, so the counts are fractions. */
export class FailureRecord implements Results {
  requests: number = 0;
  failures: number = 0;
  private updatedAt: number = -Infinity;

  get share(): number {
    return this.requests === 0 ? 0 : this.failures / this.requests;
  }

  add(failed: boolean, now: number): void {
    const kept = (1 - 1 / MEMORY) * Math.exp(((this.updatedAt - now) * Math.LN2) / HALF_LIFE);
    this.requests = this.requests * kept + 1;
    this.failures = this.failures * kept + Number(failed);
    this.updatedAt = now;
  }

  clear(): void {
    this.requests = this.failures = 0;
  }
}

/**
 * How sure it is that `own` fails more often than `peers`: the log-likelihood ratio of a G-test.
 * Chance alone reaches a value of x less than once in e^x tries.
 */
export function evidenceAgainst(own: Results, peers: Results): number {
  const ownOdds = own.failures * (peers.requests - peers.failures);
  const peersOdds = peers.failures * (own.requests - own.failures);
  if (own.failures < NOTABLE_SHARE * own.requests || ownOdds <= NOTABLE_ODDS * peersOdds) return 0;
  return logLikelihood(own) + logLikelihood(peers) - logLikelihood(together([own, peers]));
}

export function together(all: readonly Results[]): Results {
  return {
    requests: all.reduce((sum, { requests }) => sum + requests, 0),
    failures: all.reduce((sum, { failures }) => sum + failures, 0),
  };
}

function logLikelihood({ requests, failures }: Results): number {
  const term = (count: number): number => (count > 0 ? count * Math.log(count / requests) : 0);
  return term(failures) + term(requests - failures);
}
