/** Calls that a shutdown waits for together. */
export class Cohort {
  private unanswered: number = 0;
  private onAllAnswered: (() => void) | undefined = undefined;

  join(): this {
    this.unanswered++;
    return this;
  }

  leave(): void {
    if (--this.unanswered === 0) this.onAllAnswered?.();
  }

  /** Call it once, when no more will join. It resolves when all have left. */
  async close(): Promise<void> {
    if (this.unanswered > 0) await new Promise<void>((resolve) => (this.onAllAnswered = resolve));
  }
}
