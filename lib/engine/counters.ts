/** Each call ends in exactly one of these. */
export enum Outcome {
  success,
  failure,
  timeout,
  shortCircuited,
  rejected,
  ignored,
  cancelled,
  cacheHit,
}

/** What else happened on the way. The numbers go on from `Outcome`: they share one table. */
export enum Activity {
  fallbackSuccess = Outcome.cacheHit + 1,
  fallbackFailure,
  /** A call failed and had no fallback to run. */
  fallbackMissing,
  /** `maxConcurrentFallbacks` was reached. */
  fallbackRejected,
  /** Bodies that were started, retries and hedges included. */
  attempts,
  retries,
  hedges,
  failovers,
  /** A retry, hedge or failover that the budget did not allow. */
  overBudget,
  slowCalls,
  rateLimited,
  staleServed,
  /** Single calls that `@Batched` folded into this command's calls. */
  batched,
  chaosInjected,
  /** Calls that an `observeOnly` circuit would have refused. */
  wouldRefuse,
}

export type OutcomeName = keyof typeof Outcome;
export type ActivityName = keyof typeof Activity;
export type CounterName = OutcomeName | ActivityName;

function namesOf<Name extends string>(numbered: Record<Name, number>): Name[] {
  return (Object.keys(numbered) as Name[]).filter((name) => Number.isNaN(Number(name)));
}

export const OUTCOMES: readonly OutcomeName[] = namesOf<OutcomeName>(Outcome);
/** Every counter's name, at the index of its number. */
export const COUNTERS: readonly CounterName[] = [...OUTCOMES, ...namesOf<ActivityName>(Activity)];
