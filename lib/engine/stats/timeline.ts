import { OUTCOMES, type Outcome } from '../counters.js';

export const SLOT_LENGTH = 5000;
export const SLOT_COUNT = 60;
const WIDTH = OUTCOMES.length;

/** The outcomes of the last five minutes, in slots of five seconds. */
export class Timeline {
  private readonly counts = new Uint32Array(SLOT_COUNT * WIDTH);
  private offset: number = 0;
  private slotEndsAt: number = -Infinity;

  record(outcome: Outcome, now: number): void {
    if (now >= this.slotEndsAt) this.rotate(now);
    this.counts[this.offset + outcome]!++;
  }

  /** Newest first, starting with the slot that is still filling, up to the last that is not zero. */
  read(outcome: Outcome, now: number): number[] {
    if (now >= this.slotEndsAt) this.rotate(now);
    let length = SLOT_COUNT;
    while (length > 0 && this.at(outcome, length - 1) === 0) length--;
    const series: number[] = [];
    for (let age = 0; age < length; age++) series.push(this.at(outcome, age));
    return series;
  }

  /** Calls a second, over the last five to ten seconds. */
  rate(now: number): number {
    if (now >= this.slotEndsAt) this.rotate(now);
    let calls = 0;
    for (let outcome = 0; outcome < WIDTH; outcome++) {
      calls += this.at(outcome, 0) + this.at(outcome, 1);
    }
    return (calls * 1000) / (now - this.slotEndsAt + 2 * SLOT_LENGTH);
  }

  private at(outcome: number, age: number): number {
    const index = this.offset - age * WIDTH + outcome;
    return this.counts[index < 0 ? index + this.counts.length : index]!;
  }

  /** Slots begin at multiples of their length, so that those of all commands line up. */
  private rotate(now: number): void {
    const endsAt = (Math.floor(now / SLOT_LENGTH) + 1) * SLOT_LENGTH;
    const passed = Math.min(SLOT_COUNT, (endsAt - this.slotEndsAt) / SLOT_LENGTH);
    for (let step = 0; step < passed; step++) {
      this.offset = (this.offset + WIDTH) % this.counts.length;
      this.counts.fill(0, this.offset, this.offset + WIDTH);
    }
    this.slotEndsAt = endsAt;
  }
}
