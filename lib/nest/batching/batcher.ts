import DataLoader from 'dataloader';
import { scopes, type Timer } from '../../engine/index.js';
import type { Binding } from '../methods/runtime-slot.js';
import { Batch, type BatchPlan } from './batch.js';
import { Waiter } from './waiter.js';

/** Gathers the calls on one instance, of one request or of all. */
class Gatherer {
  private readonly loader: DataLoader<Waiter, unknown>;
  private open: { readonly timer: Timer; readonly send: () => void; size: number } | undefined;

  constructor(
    private readonly plan: BatchPlan,
    receiver: object,
  ) {
    this.loader = new DataLoader((waiters) => new Batch(plan, waiters).send(receiver), {
      // Two equal calls may be two writes, so neither is dropped.
      cache: false,
      maxBatchSize: plan.maxSize,
      batchScheduleFn: plan.window > 0 ? (dispatch) => this.openWindow(dispatch) : undefined,
    });
  }

  add(waiter: Waiter): void {
    waiter.follow(this.loader.load(waiter));
    if (this.open !== undefined && ++this.open.size === this.plan.maxSize) {
      this.open.timer.cancel();
      this.open.send();
    }
  }

  private openWindow(dispatch: () => void): void {
    const send = (): void => {
      this.open = undefined;
      dispatch();
    };
    this.open = { timer: this.plan.engine.clock.setTimer(send, this.plan.window), send, size: 0 };
  }
}

/** Instances may be set up for different tenants or hosts, so they never share a batch. */
type Gatherers = WeakMap<object, Gatherer>;

/** One `@Batched` method of one class, within one application. */
export class Batcher implements Binding {
  private readonly appWide: Gatherers | undefined;

  constructor(private readonly plan: BatchPlan) {
    this.appWide = plan.sharedContext && new WeakMap();
  }

  call(receiver: object, [item]: unknown[]): Promise<unknown> {
    const { plan } = this;
    const scope = scopes.getStore();
    // Outside a request, nothing says whose call this is, so it goes alone.
    const gatherers: Gatherers | undefined =
      this.appWide ?? scope?.request?.valueFor(this, () => new WeakMap());
    const gatherer = gatherers?.get(receiver) ?? new Gatherer(plan, receiver);
    gatherers?.set(receiver, gatherer);

    return new Promise((resolve, reject) => {
      const waiter = new Waiter(item, scope, plan.key, plan.engine, resolve, reject);
      if (waiter.begin()) gatherer.add(waiter);
    });
  }
}
