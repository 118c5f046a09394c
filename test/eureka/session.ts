import { eureka, type EurekaOptions } from 'nestjs-breakwater';
import { ManualClock } from 'nestjs-breakwater/testing';
import { onTestFinished, vi } from 'vitest';

export function eventually(check: () => unknown) {
  return vi.waitFor(check, { timeout: 10_000, interval: 5 });
}

/** What the module does with its `discovery` option, on a manual clock. */
export function openSession(from: EurekaOptions | ReturnType<typeof eureka>) {
  const clock = new ManualClock();
  const logs: string[] = [];
  const log = {
    log: (line: string) => logs.push(`log ${line}`),
    warn: (line: string) => logs.push(`warn ${line}`),
  };
  const session = ('open' in from ? from : eureka(from)).open({ clock, log });
  onTestFinished(() => session.close());
  return { session, clock, logs };
}
