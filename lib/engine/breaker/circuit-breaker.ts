import type { BreakerSettings } from '../settings.js';
import { TripRule, type WindowCounts } from './trip-rule.js';

export type CircuitState = 'closed' | 'open' | 'half-open';

/** Leave to run one call. Every change of state voids it, so a late result changes nothing. */
export interface Permit {
  readonly generation: number;
  readonly isTrial: boolean;
  /** When a trial stops blocking the next one. */
  readonly blocksUntil: number;
}

/** For a call that runs although the circuit has no interest in its result. */
export const UNCOUNTED: Permit = { generation: -1, isTrial: false, blocksUntil: 0 };

export type StateListener = (from: CircuitState, to: CircuitState, reason: string) => void;

export class CircuitBreaker {
  /** A forced-closed circuit goes on counting but does not open. */
  mayOpen: boolean = true;
  /** Lets a fleet decide which of its replicas runs the trial. */
  mayTry: ((now: number) => boolean) | undefined = undefined;
  /** Trials that have failed since it was last closed. */
  failedRecoveries: number = 0;
  private state: CircuitState = 'closed';
  private ordinary: Permit = { generation: 0, isTrial: false, blocksUntil: 0 };
  private openedAt: number = 0;
  private trials: Permit[] = [];
  private goodTrials: number = 0;
  private readonly rule: TripRule;

  constructor(
    private settings: BreakerSettings,
    private readonly onChange: StateListener,
  ) {
    this.rule = new TripRule(settings.window);
  }

  get hasTrialRunning(): boolean {
    return this.trials.length > 0;
  }

  configure(settings: BreakerSettings, now: number): void {
    this.settings = settings;
    this.rule.setWindow(settings.window, now);
  }

  stateAt(now: number): CircuitState {
    if (this.state === 'open' && this.opensFor(now) <= 0)
      this.enter('half-open', 'the open period passed');
    return this.state;
  }

  /** Milliseconds of the open period that are left. */
  opensFor(now: number): number {
    return this.openedAt + this.openPeriod(this.failedRecoveries) - now;
  }

  openPeriod(failedRecoveries: number): number {
    const { openFor, maxOpenFor } = this.settings;
    return Math.min(openFor * 2 ** failedRecoveries, maxOpenFor);
  }

  window(now: number): WindowCounts {
    return this.rule.read(now);
  }

  admit(now: number, timeout: number): Permit | undefined {
    return this.stateAt(now) === 'closed' ? this.ordinary : this.admitTrial(now, timeout);
  }

  honours(permit: Permit): boolean {
    return permit.generation === this.ordinary.generation;
  }

  record(permit: Permit, failed: boolean, slow: boolean, now: number): void {
    if (!this.honours(permit)) return;
    if (permit.isTrial) return this.judgeTrial(permit, failed, slow, now);
    const reason = this.rule.record(failed, slow, now, this.settings);
    if (reason !== undefined) this.open(reason, now);
  }

  /** The call has no verdict, so a trial gives its turn to the next call. */
  release(permit: Permit): void {
    if (permit.isTrial) this.trials = this.trials.filter((trial) => trial !== permit);
  }

  open(reason: string, now: number): void {
    if (!this.mayOpen) return;
    this.openedAt = now;
    this.enter('open', reason);
  }

  close(reason: string): void {
    this.failedRecoveries = 0;
    this.rule.clear();
    this.enter('closed', reason);
  }

  private admitTrial(now: number, timeout: number): Permit | undefined {
    if (this.state === 'open' || this.mayTry?.(now) === false) return undefined;
    const { trialCalls, openFor } = this.settings;
    if (this.trials.some((trial) => trial.blocksUntil <= now)) {
      this.trials = this.trials.filter((trial) => trial.blocksUntil > now);
    }
    // `configure` may have lowered `trialCalls` below the trials that have already passed.
    if (this.trials.length >= Math.max(1, trialCalls - this.goodTrials)) return undefined;
    const blocksUntil = timeout === Infinity ? now + openFor : Infinity;
    const permit = { generation: this.ordinary.generation, isTrial: true, blocksUntil };
    this.trials.push(permit);
    return permit;
  }

  private judgeTrial(permit: Permit, failed: boolean, slow: boolean, now: number): void {
    this.release(permit);
    if (failed || slow) {
      this.failedRecoveries++;
      this.open(failed ? 'a trial failed' : 'a trial was slow', now);
    } else if (++this.goodTrials >= this.settings.trialCalls) {
      this.close('a trial succeeded');
    }
  }

  private enter(state: CircuitState, reason: string): void {
    const from = this.state;
    this.state = state;
    this.ordinary = { generation: this.ordinary.generation + 1, isTrial: false, blocksUntil: 0 };
    this.trials = [];
    this.goodTrials = 0;
    if (from !== state) this.onChange(from, state, reason);
  }
}
