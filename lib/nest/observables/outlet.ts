import type { AsyncResource } from 'node:async_hooks';
import { isObservable, type Observer, type Subscriber } from 'rxjs';
import { Call, type Command, type Operation } from '../../engine/index.js';
import { StreamStart } from './stream-start.js';

/** A value and a completion. More is not held, or an endless synchronous source could not be stopped. */
const MOST_HELD = 2;

/** All the values of a stream, as a cache keeps them. */
export class Recording {
  constructor(readonly values: readonly unknown[]) {}
}

/** Makes one subscription's call, and passes its answer to the subscriber, in the subscriber's own async context. */
export class Outlet implements Observer<unknown> {
  readonly call: Call;
  private readonly context: AsyncResource;
  /** What waits for the event loop to turn. */
  private held: (() => void)[] | undefined = undefined;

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
    this.holdIfStarved();
    if (result instanceof StreamStart) {
      this.subscriber.add(result);
      return result.flowInto(this);
    }
    if (isObservable(result)) return this.subscriber.add(result.subscribe(this));
    for (const value of result instanceof Recording ? result.values : [result]) this.next(value);
    this.complete();
  }

  private throw(error: unknown): void {
    this.holdIfStarved();
    this.error(error);
  }

  next(value: unknown): void {
    this.notify(() => this.subscriber.next(value));
  }

  error(error: unknown): void {
    this.notify(() => this.subscriber.error(error));
  }

  complete(): void {
    if (!this.subscriber.closed) this.notify(() => this.subscriber.complete());
  }

  private holdIfStarved(): void {
    const { eventLoop, clock } = this.call.command.engine;
    if (!eventLoop.isStarved(clock)) return;
    this.held = [];
    eventLoop.afterTurn(() => this.release());
  }

  private notify(notification: () => void): void {
    if (this.held === undefined) this.context.runInAsyncScope(notification);
    else if (this.held.push(notification) > MOST_HELD) this.release();
  }

  private release(): void {
    const { held = [] } = this;
    this.held = undefined;
    for (const notification of held) this.notify(notification);
  }
}
