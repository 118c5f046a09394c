import type { Slot } from '../bulkhead/bulkhead.js';
import { AttemptContext, type CallContext } from '../context/call-context.js';
import type { Call } from './call.js';
import { ChaosError, injectsFailure } from '../chaos/chaos.js';
import type { Timer } from '../clock.js';
import { Activity } from '../counters.js';
import { Interruption, type ErrorLabel } from '../context/interruption.js';
import { isThenable, type AttemptSeries, type WorkingAttempt } from './operation.js';
import { Scope, scopes } from '../context/scope.js';
import type { ChaosSettings } from '../settings.js';
import type { Cut } from '../timeout/cut.js';

export interface AttemptOwner extends Call, AttemptSeries {
  /** The owner must `end` the attempt, once its circuit has had the result. */
  onValue(attempt: Attempt, value: unknown): void;
  onError(attempt: Attempt, error: unknown): void;
  /** The attempt no longer holds anything. */
  onEnded(): void;
}

/** One run of the body. It holds its slot for as long as the body really runs. */
export class Attempt implements WorkingAttempt {
  /** The attempt's own deadline, when it has an `attemptTimeout`. */
  endsAt: number | undefined = undefined;
  /** `aborted`: its result no longer matters, but the body has not settled. */
  private phase: 'running' | 'aborted' | 'ended' = 'running';
  private scope: Scope | undefined = undefined;
  private lazyInterruption: Interruption | undefined = undefined;
  private lazyContext: CallContext | undefined = undefined;
  private abandonment: Timer | undefined = undefined;

  constructor(
    private readonly owner: AttemptOwner,
    readonly number: number,
    private readonly slot: Slot | undefined,
    readonly startedAt: number,
  ) {}

  get series(): AttemptSeries {
    return this.owner;
  }

  get timeout(): number {
    return this.owner.timeout;
  }

  get deadline(): number {
    return Math.min(this.endsAt ?? Infinity, this.owner.finalDeadline);
  }

  get context(): CallContext {
    return (this.lazyContext ??= new AttemptContext(this.owner.command.key, this));
  }

  get interruption(): Interruption {
    return (this.lazyInterruption ??= new Interruption(this.owner.command.engine.onListenerError));
  }

  get hasNestedCalls(): boolean {
    return this.lazyInterruption?.hasNestedCalls ?? false;
  }

  remaining(): number {
    if (this.lazyInterruption?.aborted) return 0;
    return Math.max(0, this.deadline - this.owner.command.engine.clock.now());
  }

  labelOf(error: unknown): ErrorLabel | undefined {
    return this.lazyInterruption?.labelOf(error);
  }

  /** Call this in the caller's context. */
  run(): void {
    const { command, plan, scope } = this.owner;
    command.stats.active.up(this.startedAt);
    command.group.active.up(this.startedAt);
    command.stats.count(Activity.attempts, this.startedAt);
    if (command.engine.carriesContext)
      this.scope = new Scope(this, this.slot, scope, scope?.request, undefined);
    if (plan.options.chaos !== false) this.disturb(plan.options.chaos);
    else if (this.scope === undefined) Attempt.invoke(this);
    else scopes.run(this.scope, Attempt.invoke, this);
  }

  beginLastTurn(reason: unknown, cut: Cut): boolean {
    return this.lazyInterruption?.beginLastTurn(reason, cut) ?? false;
  }

  abort(reason: unknown, cut: Cut | undefined): void {
    if (this.phase !== 'running') return;
    const { command, plan } = this.owner;
    this.phase = 'aborted';
    command.stats.overdue++;
    this.interruption.abort(reason, cut);
    if (this.phase === 'aborted' && plan.options.bulkhead !== false) {
      const { abandonAfter } = plan.options.bulkhead;
      this.abandonment = command.engine.clock.setBackgroundTimer(
        () => this.stopped(),
        abandonAfter,
      );
    }
  }

  beginStream(): void {
    if (this.scope === undefined) return;
    this.scope.streams = true;
    const around = this.scope.attempt;
    if (around !== undefined) this.lazyInterruption?.handOver(around.interruption);
  }

  endStream(): void {
    if (this.scope === undefined) return;
    this.lazyInterruption?.takeBack();
    this.scope.streams = false;
    this.scope.end();
  }

  /** The body has settled. */
  end(): void {
    this.scope?.end();
    this.stopped();
  }

  stopped(): void {
    if (this.phase === 'ended') return;
    const { command } = this.owner;
    if (this.phase === 'aborted') command.stats.overdue--;
    this.phase = 'ended';
    this.abandonment?.cancel();
    command.stats.active.down();
    command.group.active.down();
    this.slot?.bulkhead.release(this.slot);
    this.owner.onEnded();
  }

  private static invoke(this: void, attempt: Attempt): void {
    const { operation, receiver, args } = attempt.owner;
    let result: unknown;
    try {
      result = operation.invoke(receiver, args, attempt);
      if (isThenable(result)) {
        return void result.then(
          (value) => attempt.fulfil(value),
          (error) => attempt.fail(error),
        );
      }
    } catch (error) {
      return attempt.fail(error);
    }
    attempt.fulfil(result);
  }

  private fulfil(value: unknown): void {
    if (this.phase === 'running') this.owner.onValue(this, value);
    else this.end();
  }

  private fail(error: unknown): void {
    if (this.phase === 'running') this.owner.onError(this, error);
    else this.end();
  }

  private disturb(chaos: ChaosSettings): void {
    const { stats, engine, key } = this.owner.command;
    const fails = injectsFailure(chaos, engine.clock.random());
    const proceed = (): void => {
      if (fails) this.fail(new ChaosError(key));
      else scopes.run(this.scope, Attempt.invoke, this);
    };
    if (fails || chaos.latency > 0) stats.count(Activity.chaosInjected, this.startedAt);
    if (chaos.latency === 0) return proceed();

    let delay: Timer | undefined = engine.clock.setTimer(() => {
      delay = undefined;
      this.owner.inCallersContext(proceed);
    }, chaos.latency);
    this.interruption.onAbort(() => {
      if (delay === undefined) return;
      delay.cancel();
      this.end();
    });
  }
}
