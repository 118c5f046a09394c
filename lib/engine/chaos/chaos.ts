import type { Attempt } from '../call/attempt.js';
import type { Timer } from '../clock.js';
import { Activity } from '../counters.js';
import type { ChaosSettings } from '../settings.js';

/** The failure that the `chaos` option injects. */
export class ChaosError extends Error {
  override readonly name = 'ChaosError';

  constructor(key: string) {
    super(`${key} failed on purpose: chaos is on`);
  }
}

/** Delays an attempt, and then fails it or lets its body run. */
export function injectChaos(attempt: Attempt, { failureRate, latency }: ChaosSettings): void {
  const { stats, engine, key } = attempt.command;
  const fails = engine.clock.random() * 100 < failureRate;
  const proceed = (): void => (fails ? attempt.fail(new ChaosError(key)) : attempt.resume());
  if (fails || latency > 0) stats.count(Activity.chaosInjected, attempt.startedAt);
  if (latency === 0) return proceed();

  let delay: Timer | undefined = engine.clock.setTimer(() => {
    delay = undefined;
    attempt.execution.context.runInAsyncScope(proceed);
  }, latency);
  attempt.onAbort(() => {
    if (delay === undefined) return;
    delay.cancel();
    attempt.end();
  });
}
