import type { Receipt } from '../commands/command-handle.js';
import { PATIENCE, type Exchange } from './exchange.js';
import type { Replica } from './replica.js';

interface Delivery {
  readonly changeId: string;
  /** On this process's clock. */
  readonly madeAt: number;
  /** On Redis's, as it was judged then. */
  readonly stamp: number;
  readonly receipt: Receipt;
  settle(result: 'stored' | 'failed'): void;
}

/** Tells operators whether their changes have reached Redis. */
export class Deliveries {
  private readonly pending = new Set<Delivery>();

  constructor(private readonly replica: Replica) {}

  get isWaiting(): boolean {
    return this.pending.size > 0;
  }

  expect(changeId: string, stamp: number, description: string): Receipt {
    const { replica } = this;
    let resolve: Delivery['settle'];
    const receipt: Receipt = { delivery: new Promise((settle) => (resolve = settle)) };
    const timer = replica.clock.setTimer(() => delivery.settle('failed'), PATIENCE);
    const delivery: Delivery = {
      changeId,
      madeAt: replica.clock.now(),
      stamp,
      receipt,
      settle: (result) => {
        timer.cancel();
        this.pending.delete(delivery);
        resolve(result);
        if (result === 'stored') return;
        const outlook = 'it holds on this replica only, until Redis answers';
        replica.say('warn', `a change could not be stored (${description}); ${outlook}`);
      },
    };
    this.pending.add(delivery);
    return receipt;
  }

  /** Also waits for Redis's clock to pass the change's time, so that any later change outranks it. */
  confirm(isUnsent: (changeId: string) => boolean, { sentAt, ranAt }: Exchange): void {
    for (const delivery of this.pending) {
      const { changeId, madeAt, stamp } = delivery;
      // Any further ahead, and a clock has jumped.
      const isJustAhead = stamp >= ranAt && stamp < ranAt + PATIENCE / 2;
      if (madeAt <= sentAt && !isJustAhead && !isUnsent(changeId)) delivery.settle('stored');
    }
  }

  whenSettled(): Promise<unknown> {
    return Promise.all([...this.pending].map(({ receipt }) => receipt.delivery));
  }

  failAll(): void {
    for (const delivery of this.pending) delivery.settle('failed');
  }
}
