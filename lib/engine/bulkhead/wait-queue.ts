import { LinkedList, type Linked } from '../linked-list.js';
import { PRIORITIES, type PriorityName } from '../priority.js';

export interface Prioritised<T> extends Linked<T> {
  /** Absent means normal. It must not change while the item is queued. */
  readonly priority?: PriorityName | undefined;
}

function rankOf({ priority = 'normal' }: Prioritised<unknown>): number {
  return PRIORITIES.indexOf(priority);
}

/** The most important first, and first in, first out within a priority. */
export class WaitQueue<T extends Prioritised<T>> {
  size: number = 0;
  private readonly lists: LinkedList<T>[] = PRIORITIES.map(() => new LinkedList());

  get first(): T | undefined {
    return this.lists.find((list) => list.size > 0)?.first;
  }

  add(item: T): void {
    this.lists[rankOf(item)]!.add(item);
    this.size++;
  }

  /** The item must be in this queue. */
  remove(item: T): void {
    this.lists[rankOf(item)]!.remove(item);
    this.size--;
  }

  /** The item at the back of the queue, if it is less important than this one. */
  lastBelow(item: T): T | undefined {
    const rank = this.lists.findLastIndex((list) => list.size > 0);
    return rank > rankOf(item) ? this.lists[rank]!.first!.previous : undefined;
  }
}
