import type { AsyncResource } from 'node:async_hooks';
import {
  Activity,
  AttemptContext,
  InboundRequest,
  Interruption,
  scopes,
  SharedScope,
  type Command,
  type Cut,
  type Engine,
  type ErrorLabel,
  type RunningAttempt,
} from '../../engine/index.js';
import { asPromise } from '../observables/as-promise.js';
import { callList, checkResults } from './batched-method.js';
import type { SentBatch, Waiter } from './waiter.js';

/** A `@Batched` method's options, resolved. */
export interface BatchPlan {
  readonly engine: Engine;
  /** The list method's name. */
  readonly list: string;
  /** How errors name it. */
  readonly key: string;
  /** Present if the list method is protected. */
  readonly command: Command | undefined;
  readonly window: number;
  readonly maxSize: number;
  /** Where an app-wide batch runs. Absent for the request scope. */
  readonly sharedContext: AsyncResource | undefined;
}

function morePatient(one: Waiter, other: Waiter): Waiter {
  return other.outerDeadline > one.outerDeadline ? other : one;
}

/** The request as the list method sees it: a fallback there feeds every caller. */
class BatchRequest extends InboundRequest {
  constructor(
    private readonly waiters: readonly Waiter[],
    private readonly common: InboundRequest | undefined,
  ) {
    super(common?.payload);
  }

  get isOver(): boolean {
    return this.common?.isOver ?? true;
  }

  markDegraded(): void {
    for (const { scope } of this.waiters) scope?.markDegraded();
  }

  override valueFor<T>(owner: object, create: () => T): T {
    return this.common === undefined ? create() : this.common.valueFor(owner, create);
  }
}

/** One call of the list method. It is cut short only when all its callers have been. */
export class Batch implements SentBatch {
  readonly interruption: Interruption;
  private readonly waiters: Waiter[];
  private inTime: number;
  private present: number;

  constructor(
    private readonly plan: BatchPlan,
    private readonly gathered: readonly Waiter[],
  ) {
    // A caller that has timed out must not go on to a write.
    this.waiters = gathered.filter(({ state }) => state === 'waiting');
    this.inTime = this.present = this.waiters.length;
    this.interruption = new Interruption(plan.engine.onListenerError);
  }

  /** Gives a result for each call that was gathered, whether or not it still waits. */
  async send(receiver: object): Promise<unknown[]> {
    const { plan, waiters } = this;
    if (waiters.length === 0) return this.gathered.map(() => undefined);
    for (const waiter of waiters) waiter.batch = this;
    plan.command?.stats.count(Activity.batched, plan.engine.clock.now(), waiters.length);

    const start = (): unknown => this.start(receiver);
    const given = await (plan.sharedContext ? plan.sharedContext.runInAsyncScope(start) : start());
    const results = checkResults(given, waiters.length, plan.key);
    let position = 0;
    return this.gathered.map(({ batch }) => batch && results[position++]);
  }

  onExpired(reason: unknown, cut: Cut): void {
    if (--this.inTime === 0) this.interruption.beginLastTurn(reason, cut);
  }

  onLeft(reason: unknown, cut: Cut | undefined, hadExpired: boolean): void {
    if (!hadExpired) this.inTime--;
    if (--this.present === 0) this.interruption.abort(reason, cut);
  }

  labelOf(error: unknown): ErrorLabel | undefined {
    return this.interruption.labelOf(error);
  }

  private start(receiver: object): unknown {
    const { plan, waiters } = this;
    const items = waiters.map(({ item }) => item);
    const call = async (): Promise<unknown> =>
      asPromise(callList(receiver, plan.list, items), this);
    const { carriesContext } = plan.engine;
    // Even with `context: false`, a cached caller has a scope, which must hear of a fallback.
    if (!carriesContext && waiters.every(({ scope }) => scope === undefined)) return call();

    const first = waiters[0]!.scope;
    const request = new BatchRequest(waiters, plan.sharedContext ? undefined : first?.request);
    const attempt = carriesContext && plan.command ? this.asParentOf(plan.command) : undefined;
    const onePerScope = new Map(waiters.map((waiter) => [waiter.scope, waiter]));
    const scope = new SharedScope(attempt, first, request, [...onePerScope.values()]);
    return scopes.run(scope, call).finally(() => scope.end());
  }

  /** Stands for all the callers, as the call that the list method's is nested in. */
  private asParentOf(command: Command): RunningAttempt {
    const { interruption } = this;
    const mostPatient = this.plan.sharedContext ? undefined : this.waiters.reduce(morePatient);
    const deadline = (): number => mostPatient?.outerDeadline ?? Infinity;
    const remaining = (): number => Math.max(0, deadline() - command.engine.clock.now());
    const source = { number: 1, interruption, remaining };
    return {
      context: new AttemptContext(command.key, source),
      interruption,
      series: { command, plan: command.plan, attempts: 1, resends: 0, memo: undefined },
      timeout: Infinity,
      get deadline() {
        return deadline();
      },
    };
  }
}
