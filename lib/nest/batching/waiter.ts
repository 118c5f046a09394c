import {
  BY_CALLER,
  Outcome,
  Ties,
  withoutStack,
  type Cohort,
  type Cut,
  type Engine,
  type ErrorLabel,
  type NestedCall,
  type Scope,
  type Settle,
  type SharingCall,
  type Timer,
} from '../../engine/index.js';
import { CallCancelledError, CommandTimeoutError } from '../../errors.js';

/** A batch that has been sent, as the calls in it see it. */
export interface SentBatch {
  /** One call's time has run out. It still takes an answer within this turn. */
  onExpired(reason: unknown, cut: Cut): void;
  onLeft(reason: unknown, cut: Cut | undefined, hadExpired: boolean): void;
  labelOf(error: unknown): ErrorLabel | undefined;
}

const OUTCOME_OF = { ignored: Outcome.ignored, refusal: Outcome.rejected, none: Outcome.failure };

/** One call of a `@Batched` method. Whatever cuts it short cuts no other call in its batch. */
export class Waiter implements NestedCall, SharingCall {
  state: 'waiting' | 'expired' | 'over' = 'waiting';
  batch: SentBatch | undefined = undefined;
  private readonly ties: Ties | undefined;
  private readonly startedAt: number;
  private timer: Timer | undefined = undefined;
  private cohort: Cohort | undefined = undefined;

  constructor(
    readonly item: unknown,
    readonly scope: Scope | undefined,
    private readonly key: string,
    private readonly engine: Engine,
    private readonly resolve: Settle,
    private readonly reject: Settle,
  ) {
    this.ties = Ties.of(this, scope, undefined);
    this.startedAt = engine.clock.now();
  }

  get outerDeadline(): number {
    return this.ties?.deadline ?? Infinity;
  }

  /** Returns false, and ends the call, if whoever it is for has already given up. */
  begin(): boolean {
    const { parent, caller } = this.ties ?? {};
    const left = (caller?.deadline ?? Infinity) - this.startedAt;
    if (parent?.interruption.state === 'owed') {
      parent.interruption.deliverSoon();
      this.reject(parent.interruption.reason);
      return false;
    }
    this.cohort = this.engine.cohort.join();
    this.ties?.bind();
    if (caller?.gone) this.cancel(undefined, undefined);
    else if (left <= 0) this.timeOut(BY_CALLER);
    else if (left < Infinity)
      this.timer = this.engine.clock.setTimer(() => this.onDeadline(), left);
    return this.state === 'waiting';
  }

  follow(result: Promise<unknown>): void {
    result.then(
      (value) => this.close() && this.resolve(value),
      (error: unknown) => this.close() && this.throw(error),
    );
  }

  timeOut(cut: Cut): void {
    if (this.state !== 'waiting') return;
    const { key, batch } = this;
    const elapsed = this.engine.clock.now() - this.startedAt;
    const error = withoutStack(() => new CommandTimeoutError(key, elapsed, batch !== undefined));
    if (batch === undefined) return this.cancel(error, cut);
    this.state = 'expired';
    setImmediate(() => this.cancel(error, cut));
    batch.onExpired(error, cut);
  }

  cancel(given: unknown, cut: Cut | undefined): void {
    const { key, batch, state } = this;
    if (!this.close()) return;
    const reason = given ?? withoutStack(() => new CallCancelledError(key, batch !== undefined));
    this.throw(reason);
    batch?.onLeft(reason, cut, state === 'expired');
  }

  /** All of one caller's calls expire together, so that their batch's fallback can answer them. */
  private onDeadline(): void {
    if (this.state !== 'waiting' || !this.ties?.callerIsWaiting) return;
    for (const call of this.ties.caller!.calls) if (call instanceof Waiter) call.timeOut(BY_CALLER);
  }

  /** Returns false if the call was over already. */
  private close(): boolean {
    if (this.state === 'over') return false;
    this.state = 'over';
    this.timer?.cancel();
    this.ties?.unbind();
    this.cohort?.leave();
    return true;
  }

  private throw(error: unknown): void {
    this.ties?.passUp(error, OUTCOME_OF[this.batch?.labelOf(error) ?? 'none']);
    this.reject(error);
  }
}
