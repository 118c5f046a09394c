export interface Linked<T> {
  previous: T | undefined;
  next: T | undefined;
}

/**
 * A first-in-first-out list that lives in its items, so adding and removing allocate nothing. It is
 * a ring, which needs no `last`: each pointer from a long-lived list to a new item costs the
 * garbage collector a record.
 */
export class LinkedList<T extends Linked<T>> {
  first: T | undefined = undefined;
  size: number = 0;

  add(item: T): void {
    const { first } = this;
    if (first === undefined) {
      this.first = item.previous = item.next = item;
    } else {
      item.previous = first.previous;
      item.next = first;
      first.previous = first.previous!.next = item;
    }
    this.size++;
  }

  /** The item must be in this list. */
  remove(item: T): void {
    const { previous, next } = item;
    previous!.next = next;
    next!.previous = previous;
    if (this.first === item) this.first = next === item ? undefined : next;
    item.previous = item.next = undefined;
    this.size--;
  }
}
