import {
  Activity,
  Outcome,
  type BreakerSettings,
  type CircuitBreaker,
  type Command,
} from '../engine/index.js';
import { TURN, type TrialAnswer, type TrialClaim, type Verdict } from './exchange.js';
import type { StoredCircuit, StoredCounts } from './format.js';
import type { Replica } from './replica.js';

/** If a half-open fleet runs no trial for this long, its calls are too rare to need turns. */
const TURNS_LAPSE_AFTER = 5000;
/** Two exchanges: long enough for any other replica to ask first. */
const GIVE_WAY = 600;

/** An open period of the fleet's circuit, as this replica takes part in it. */
interface OpenPeriod {
  readonly circuit: StoredCircuit;
  readonly heardAt: number;
  /** It had calls just before the circuit opened. */
  readonly wasCalled: boolean;
  /** A replica whose own network is broken must not fail every trial for the rest. */
  readonly givesWay: boolean;
  /** Set once it is half-open, since `openFor` can change until then. */
  lapsesAt: number | undefined;
  turnEndsAt: number;
}

/** Keeps one command's breaker in step with the fleet's circuit. */
export class SharedCircuit {
  /** The `at` of the stored circuit, or 0 if there is none. */
  private seen: number = 0;
  private newest: number = 0;
  private period: OpenPeriod | undefined = undefined;
  private refusals: number = 0;
  /** To within one exchange. */
  private refusedAt: number = -Infinity;

  constructor(
    readonly command: Command,
    private readonly breaker: CircuitBreaker,
    private readonly replica: Replica,
  ) {
    breaker.mayTry = (now) => this.mayTry(now);
  }

  release(): void {
    this.breaker.mayTry = undefined;
  }

  counts(now: number): StoredCounts | undefined {
    const { calls, failures } = this.breaker.window(now);
    if (this.period !== undefined || calls === 0) return undefined;
    const { minimumCalls, failureRate } = this.settings;
    return { seen: this.seen, calls, failures, minimumCalls, failureRate };
  }

  verdict(now: number): Verdict | undefined {
    if (this.period === undefined) return undefined;
    const { outage, failedTrials } = this.period.circuit;
    const { failedRecoveries } = this.breaker;
    if (this.breaker.stateAt(now) === 'closed') return { outage, recovered: true };
    return failedRecoveries > failedTrials ? { outage, failedTrials: failedRecoveries } : undefined;
  }

  /** Asks before the open period ends, so that the first call after it can be the trial. */
  claim(now: number): TrialClaim | undefined {
    const { period, breaker, seen } = this;
    this.noteRefusals(now);
    const state = breaker.stateAt(now);
    if (period === undefined || state === 'closed') return undefined;
    if (state === 'half-open') period.lapsesAt ??= now + TURNS_LAPSE_AFTER;
    if (breaker.hasTrialRunning) return { seen, running: true, waiting: false };

    const { givesWay, heardAt, wasCalled, lapsesAt = Infinity } = period;
    const left = breaker.opensFor(now);
    const isDue = givesWay ? left <= GIVE_WAY && now >= heardAt + GIVE_WAY : left <= 2 * GIVE_WAY;
    const expectsCalls = wasCalled || this.refusedAt >= heardAt;
    if (!isDue || !expectsCalls || now >= lapsesAt) return undefined;
    // Under round robin, a turn that moved on quickly would always be one call behind.
    const waitsFor = this.refusedAt > now + left ? 2 * TURN : TURN;
    const waiting = now < this.refusedAt + waitsFor && (!givesWay || left <= -TURN);
    return { seen, running: false, waiting };
  }

  hearAnswer(answer: TrialAnswer, askedAt: number): void {
    const { period } = this;
    if (period === undefined) return;
    period.turnEndsAt = answer === 'granted' ? askedAt + TURN : -Infinity;
    if (answer === 'busy') period.lapsesAt = askedAt + TURNS_LAPSE_AFTER;
  }

  follow(circuit: StoredCircuit | undefined, now: number): void {
    if ((circuit?.at ?? 0) === this.seen) return;
    this.seen = circuit?.at ?? 0;
    const previous = this.period;
    this.period = undefined;
    // Redis has lost its data, or come back with old data.
    if (circuit === undefined || circuit.at <= this.newest) return;
    this.newest = circuit.at;

    const changedAt = Math.min(now, this.replica.redisTime.toLocal(circuit.at));
    const sameOutage = previous?.circuit.outage === circuit.outage ? previous : undefined;
    if (sameOutage && this.breaker.stateAt(now) === 'closed') {
      // It recovered here, and an open fleet has yet to hear of that.
      if (circuit.state === 'open') this.period = sameOutage;
    } else if (circuit.state === 'open') {
      this.open(circuit, changedAt, sameOutage !== undefined, now);
    } else if (previous !== undefined || now - changedAt < this.settings.window) {
      // This also clears the window, whose failures are from before the recovery.
      this.breaker.close('the fleet recovered');
    }
  }

  private get settings(): BreakerSettings {
    return this.command.plan.options.circuitBreaker as BreakerSettings;
  }

  private noteRefusals(now: number): void {
    const { counts } = this.command.stats;
    const refusals = counts.total(Outcome.shortCircuited) + counts.total(Activity.wouldRefuse);
    if (refusals > this.refusals) this.refusedAt = now;
    this.refusals = refusals;
  }

  private open(circuit: StoredCircuit, openedAt: number, isKnown: boolean, now: number): void {
    const { breaker } = this;
    const halfOpenAt = openedAt + breaker.openPeriod(circuit.failedTrials);
    const isOldNews = !isKnown && now >= halfOpenAt + TURNS_LAPSE_AFTER;
    if (isOldNews || !breaker.mayOpen) return;
    const failedHere = isKnown && breaker.failedRecoveries >= circuit.failedTrials;
    this.period = {
      circuit,
      heardAt: now,
      wasCalled: isKnown ? failedHere : breaker.window(now).calls > 0,
      givesWay: failedHere,
      lapsesAt: undefined,
      turnEndsAt: -Infinity,
    };
    breaker.failedRecoveries = circuit.failedTrials;
    const reason = isKnown
      ? "another replica's trial failed"
      : "too many of the fleet's calls failed";
    breaker.open(reason, openedAt);
  }

  private mayTry(now: number): boolean {
    const { period } = this;
    if (period === undefined || !this.replica.isConnected) return true;
    return now < period.turnEndsAt || now >= (period.lapsesAt ?? Infinity);
  }
}
