const SAMPLES = 20;
const QUARTER = SAMPLES / 4;
/** Each of the last calls must have needed this multiple of what any of the first did. */
const RISE = Math.log(1.5);

/** The first calls met ever more load, so they show at once whether latency follows it. */
export class FirstResults {
  private readonly results: { startedAt: number; latency: number }[] = [];

  add(startedAt: number, latency: number): void {
    if (this.results.length < SAMPLES) this.results.push({ startedAt, latency });
  }

  /** The latency of the earliest calls, if the later ones were plainly slower. */
  get beforeRise(): number | undefined {
    if (this.results.length < QUARTER * 2) return undefined;
    const inOrder = this.results.toSorted((one, other) => one.startedAt - other.startedAt);
    // Calls that began together have no order, and the fast ones merely ended first.
    if (inOrder[QUARTER - 1]!.startedAt === inOrder.at(-QUARTER)!.startedAt) return undefined;
    const latencies = inOrder.map(({ latency }) => latency);
    const early = Math.max(...latencies.slice(0, QUARTER));
    return Math.min(...latencies.slice(-QUARTER)) - early > RISE ? early : undefined;
  }
}
