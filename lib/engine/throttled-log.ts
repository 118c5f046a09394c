export interface Log {
  log(message: string): void;
  warn(message: string): void;
}

const PERIOD = 10_000;

interface Allowance {
  left: number;
  renewsAt: number;
  dropped: number;
}

/** Lets a few lines on each topic through every ten seconds, and says how many it left out. */
export class ThrottledLog {
  private allowances: Map<string, Allowance> | undefined = undefined;

  constructor(private readonly sink: Log) {}

  /** Ask first, so that a line which is left out is never built. */
  allows(topic: string, now: number, perPeriod: number = 1): boolean {
    this.allowances ??= new Map();
    let allowance = this.allowances.get(topic);
    if (allowance === undefined) {
      allowance = { left: 0, renewsAt: -Infinity, dropped: 0 };
      this.allowances.set(topic, allowance);
    }
    if (now >= allowance.renewsAt) {
      allowance.left = perPeriod;
      allowance.renewsAt = now + PERIOD;
    }
    if (allowance.left === 0) {
      allowance.dropped++;
      return false;
    }
    allowance.left--;
    return true;
  }

  write(topic: string, level: keyof Log, line: string): void {
    const allowance = this.allowances!.get(topic)!;
    const note = allowance.dropped > 0 ? `(${allowance.dropped} similar lines left out) ` : '';
    allowance.dropped = 0;
    this.sink[level](note + line);
  }
}
