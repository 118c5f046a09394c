import { LinkedList, PRIORITIES, type Linked, type PriorityName } from '../../../engine/index.js';

/** Once a priority is known to be overloaded, its requests wait only this share of `maxWait`. */
const SHORT_WAIT = 0.1;

/** An item of `ParkedRequests`. */
export interface Parked<T> extends Linked<T> {
  readonly priority: PriorityName;
  readonly since: number;
}

interface Queue<T extends Parked<T>> {
  readonly requests: LinkedList<T>;
  /** One of its requests has waited in vain, and it has not been served to the end since. */
  overloaded: boolean;
}

/** Requests that wait to begin: the most important first, and among equals the oldest. */
export class ParkedRequests<T extends Parked<T>> {
  size: number = 0;
  private readonly queues: Queue<T>[] = PRIORITIES.map(() => ({
    requests: new LinkedList<T>(),
    overloaded: false,
  }));

  constructor(private readonly maxWait: number) {}

  /** Whether a less important priority than the next request's is waiting, or being refused. */
  get nextOutranksOthers(): boolean {
    const { queues } = this;
    const next = queues.findIndex(({ requests }) => requests.size > 0);
    const last = queues.findLastIndex(
      ({ requests, overloaded }) => requests.size > 0 || overloaded,
    );
    return next !== -1 && next < last;
  }

  add(request: T): void {
    this.queues[PRIORITIES.indexOf(request.priority)]!.requests.add(request);
    this.size++;
  }

  takeNext(now: number): T | undefined {
    for (const queue of this.queues) {
      const oldest = queue.requests.first;
      if (oldest === undefined) queue.overloaded = false;
      else {
        queue.overloaded ||= this.isTooLate(oldest, now);
        return this.take(queue, oldest);
      }
    }
    return undefined;
  }

  isTooLate(request: T, now: number): boolean {
    return now - request.since > this.maxWait;
  }

  /** The newest of the least important. There must be one. */
  takeLast(): T {
    const queue = this.queues.findLast(({ requests }) => requests.size > 0)!;
    return this.take(queue, queue.requests.first!.previous!);
  }

  /**
   * A burst gets all of `maxWait` to clear. After that a long queue would serve no more requests,
   * and only make every answer late.
   */
  takeExpired(now: number): T | undefined {
    for (const queue of this.queues) {
      const oldest = queue.requests.first;
      const limit = queue.overloaded ? this.maxWait * SHORT_WAIT : this.maxWait;
      if (oldest === undefined || now - oldest.since <= limit) continue;
      queue.overloaded = true;
      return this.take(queue, oldest);
    }
    return undefined;
  }

  /** The process has caught up, so the next queue is a new burst. */
  forgetOverload(): void {
    for (const queue of this.queues) queue.overloaded = false;
  }

  private take(queue: Queue<T>, request: T): T {
    queue.requests.remove(request);
    this.size--;
    return request;
  }
}
