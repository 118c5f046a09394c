import { createHash } from 'node:crypto';

/** A seeded source of choices. Each actor has its own, so that timing cannot change what it draws. */
export class Random {
  private draws = 0;

  constructor(readonly seed: string) {}

  for(actor: string) {
    return new Random(`${this.seed}/${actor}`);
  }

  /** A whole number, `low` and `high` included. */
  between(low: number, high: number) {
    const digest = createHash('sha256').update(`${this.seed}/${this.draws++}`).digest();
    return low + (digest.readUInt32BE() % (high - low + 1));
  }

  chance(percent: number) {
    return this.between(1, 100) <= percent;
  }

  pick<T>(items: readonly T[]) {
    return items[this.between(0, items.length - 1)]!;
  }

  /** Deals every item once before any comes again, so that a short run meets them all. */
  *deck<T>(items: readonly T[]): Generator<T, never> {
    for (;;) {
      const left = [...items];
      while (left.length > 0) yield left.splice(this.between(0, left.length - 1), 1)[0]!;
    }
  }
}
