export interface Linked<T> {
  previous: T | undefined;
  next: T | undefined;
}

/** A first-in-first-out list that lives in its items, so adding and removing allocate nothing. */
export class LinkedList<T extends Linked<T>> {
  first: T | undefined = undefined;
  size: number = 0;
  private last: T | undefined = undefined;

  add(item: T): void {
    item.previous = this.last;
    if (this.last === undefined) this.first = item;
    else this.last.next = item;
    this.last = item;
    this.size++;
  }

  /** The item must be in this list. */
  remove(item: T): void {
    const { previous, next } = item;
    if (previous === undefined) this.first = next;
    else previous.next = next;
    if (next === undefined) this.last = previous;
    else next.previous = previous;
    item.previous = item.next = undefined;
    this.size--;
  }
}
