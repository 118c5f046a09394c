import {
  attemptBarredFromWriting,
  currentScope,
  type Attempt,
  type InboundRequest,
  type Timer,
} from '../../engine/index.js';
import type { Binding } from '../methods/runtime-slot.js';
import { Batch, type BatchPlan } from './batch.js';

interface OpenBatch {
  readonly batch: Batch;
  readonly timer: Timer;
}

/** By instance. Instances may be set up for different tenants or hosts, so they never share a batch. */
type OpenBatches = WeakMap<object, OpenBatch>;

/** Calls back once the promises of this turn of the event loop have settled. */
function atEndOfTurn(callback: () => void): Timer {
  let cancelled = false;
  void Promise.resolve().then(() => process.nextTick(() => cancelled || callback()));
  return { cancel: () => void (cancelled = true) };
}

/** Gathers the calls of one `@Batched` method of one class, within one application. */
export class Batcher implements Binding {
  private readonly appWide: OpenBatches | undefined;
  private readonly byAttempt = new WeakMap<Attempt, OpenBatches>();

  constructor(private readonly plan: BatchPlan) {
    this.appWide = plan.sharedContext && new WeakMap();
  }

  call(receiver: object, [item]: unknown[]): Promise<unknown> {
    const request = this.appWide ? undefined : currentScope()?.request;
    // Its rival is in a batch that may write, so it must go where its own write can be refused.
    const barred = attemptBarredFromWriting(currentScope()?.writeGuards);
    const open = barred ? this.batchesOf(barred) : this.sharedBatches(request);
    const { batch } =
      open.get(receiver) ??
      this.openBatch(open, receiver, new Batch(this.plan, request, barred !== undefined));
    const result = batch.add(receiver, item);
    if (batch.size >= this.plan.maxSize) this.send(open, receiver);
    return result;
  }

  /** Outside a request, nothing says whose call this is, so it goes alone. */
  private sharedBatches(request: InboundRequest | undefined): OpenBatches {
    return this.appWide ?? request?.valueFor(this, () => new WeakMap()) ?? new WeakMap();
  }

  private batchesOf(attempt: Attempt): OpenBatches {
    if (!this.byAttempt.has(attempt)) this.byAttempt.set(attempt, new WeakMap());
    return this.byAttempt.get(attempt)!;
  }

  private openBatch(open: OpenBatches, receiver: object, batch: Batch): OpenBatch {
    const { window, command } = this.plan;
    const send = (): void => this.send(open, receiver);
    const timer = window > 0 ? command.engine.clock.setTimer(send, window) : atEndOfTurn(send);
    const opened = { batch, timer };
    open.set(receiver, opened);
    return opened;
  }

  private send(open: OpenBatches, receiver: object): void {
    const { batch, timer } = open.get(receiver)!;
    open.delete(receiver);
    timer.cancel();
    batch.send();
  }
}
