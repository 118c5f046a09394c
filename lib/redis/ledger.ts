import { standing } from '../commands/overrides.js';
import { VERSION, type StoredChange } from './format.js';

export type Entry = StoredChange & { readonly id: string };

const ENDED = '-ended';

/** Whether the entry only records that a force ran out. */
export function marksEnd({ id }: Entry): boolean {
  return id.endsWith(ENDED);
}

function inOrder(a: Entry, b: Entry): number {
  return a.at - b.at || (a.id < b.id ? -1 : 1);
}

/**
 * The changes that still matter, by command key. Replicas that have seen the same changes hold the
 * same ledger, in whatever order and however often they saw them.
 */
export class Ledger {
  /** The time of the newest change seen. */
  latest: number = 0;
  private readonly byKey = new Map<string, readonly Entry[]>();

  /** Oldest first. */
  of(key: string): readonly Entry[] {
    return this.byKey.get(key) ?? [];
  }

  all(): Entry[] {
    return [...this.byKey.values()].flat();
  }

  /** Returns whether the entry is news: neither known, ended nor outranked. */
  add(entry: Entry, now: number): boolean {
    const known = this.of(entry.key);
    if (known.some(({ id }) => id === entry.id)) return false;
    const merged = standing([...known, entry].toSorted(inOrder), now);
    this.byKey.set(entry.key, merged);
    this.latest = Math.max(this.latest, entry.at);
    return merged.includes(entry);
  }

  /**
   * Forgets a change that has run out, so that no clock can bring it back. A force leaves a release
   * in its place, the same on every replica, which goes on outranking older forces.
   */
  end(entry: Entry): void {
    const { id, key, at, by } = entry;
    const release: Entry = { v: VERSION, id: id + ENDED, key, at, by, kind: 'force' };
    const successors = entry.kind === 'force' ? [release] : [];
    this.byKey.set(
      key,
      this.of(key).flatMap((each) => (each === entry ? successors : each)),
    );
  }

  dropEnded(now: number): void {
    for (const [key, entries] of this.byKey) this.byKey.set(key, standing(entries, now));
  }

  convertTimes(convert: (time: number) => number): void {
    for (const [key, entries] of this.byKey) {
      const converted = entries.map((entry) => ({
        ...entry,
        at: convert(entry.at),
        until: entry.until && convert(entry.until),
      }));
      this.byKey.set(key, converted);
    }
    this.latest = convert(this.latest);
  }
}
