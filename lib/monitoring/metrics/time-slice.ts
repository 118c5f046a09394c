import { setImmediate as nextTurn } from 'node:timers/promises';

/** Milliseconds of real time, since it is the CPU that is shared. */
const LENGTH = 2;

/** Lets a long job share the event loop with the app's requests. */
export class TimeSlice {
  private endsAt: number = performance.now() + LENGTH;

  /** Call it between steps. It lets the event loop turn once the slice is used up. */
  async pause(): Promise<void> {
    if (performance.now() < this.endsAt) return;
    await nextTurn();
    this.endsAt = performance.now() + LENGTH;
  }
}
