import type { AsyncResource } from 'node:async_hooks';
import { isObservable, type Observer, type Subscriber } from 'rxjs';
import { Call, type Command, type Operation } from '../../engine/index.js';
import { StreamStart } from './stream-start.js';

/** A fallback's stream may be endless and synchronous, and only a value can make its subscriber stop it. */
const MOST_VALUES_HELD = 1024;
/** A subscriber that calls again on each answer, as `expand` does, would overflow the stack on refusals. */
const DEEPEST_NESTING = 32;

let nesting = 0;

/** All the values of a stream, as a cache keeps them. */
export class Recording {
  constructor(readonly values: readonly unknown[]) {}
}

/** What a subscriber gets for a result that is no stream. */
export function valuesOf(result: unknown): readonly unknown[] {
  return result instanceof Recording ? result.values : [result];
}

/** Makes one subscription's call, and passes its answer to the subscriber, in the subscriber's own async context. */
export class Outlet implements Observer<unknown> {
  readonly call: Call;
  private readonly context: AsyncResource;
  /** What waits for the event loop to turn. */
  private held: (() => void)[] | undefined = undefined;
  private valuesToHold: number = 0;

  constructor(
    private readonly subscriber: Subscriber<unknown>,
    command: Command,
    operation: Operation,
    receiver: unknown,
    args: unknown[],
  ) {
    this.call = new Call(
      command,
      operation,
      receiver,
      args,
      (result) => this.answer(result),
      (error) => this.throw(error),
    );
    this.context = this.call.context;
  }

  private answer(result: unknown): void {
    // A body must not be made to give values that its subscriber would have stopped.
    this.holdIfStarved(result instanceof StreamStart && result.isFromBody ? 1 : MOST_VALUES_HELD);
    if (result instanceof StreamStart) {
      this.subscriber.add(result);
      return result.flowInto(this);
    }
    if (isObservable(result)) return this.subscriber.add(result.subscribe(this));
    for (const value of valuesOf(result)) this.next(value);
    this.complete();
  }

  private throw(error: unknown): void {
    this.holdIfStarved(0);
    this.error(error);
  }

  next(value: unknown): void {
    this.notify(() => this.subscriber.next(value));
    if (this.held !== undefined && --this.valuesToHold < 0) this.release([]);
  }

  error(error: unknown): void {
    this.call.noteEscape(error);
    this.notify(() => this.subscriber.error(error));
  }

  complete(): void {
    if (!this.subscriber.closed) this.notify(() => this.subscriber.complete());
  }

  /** The stream's end always waits for the turn, and so do this many values. */
  private holdIfStarved(values: number): void {
    const { eventLoop, clock } = this.call.command.engine;
    if (!eventLoop.isStarved(clock) && nesting < DEEPEST_NESTING) return;
    this.held = [];
    this.valuesToHold = values;
    eventLoop.afterTurn(() => this.release(undefined));
  }

  private notify(notification: () => void): void {
    if (this.held === undefined) this.run(notification);
    else this.held.push(notification);
  }

  private release(stillHeld: [] | undefined): void {
    const { held = [] } = this;
    this.held = stillHeld;
    for (const notification of held) this.run(notification);
  }

  private run(notification: () => void): void {
    nesting++;
    try {
      this.context.runInAsyncScope(notification);
    } finally {
      nesting--;
    }
  }
}
