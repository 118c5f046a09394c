import type { CallContext, ResilienceModuleOptions, RunOptions } from 'nestjs-breakwater';
import { startContext } from '../support/app.js';

export type Work = (call: CallContext) => unknown;

export const down = () => Promise.reject(new Error('down'));
export const hang = () => new Promise<never>(() => {});

/** A call whose result can be read without waiting for it. */
export function watch(promise: PromiseLike<unknown>) {
  const seen: { done: boolean; value?: unknown; error?: any } = { done: false };
  void promise.then(
    (value) => Object.assign(seen, { done: true, value }),
    (error) => Object.assign(seen, { done: true, error }),
  );
  return seen;
}

export function times<T>(count: number, make: (index: number) => T) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** An app on a manual clock with one command, which `call` starts and `settle` sees to its end. */
export async function startCommand(
  policy: Partial<RunOptions<unknown>>,
  options?: ResilienceModuleOptions,
) {
  const context = await startContext({ options });
  const { resilience, clock } = context;
  const call = (work: Work, more?: Partial<RunOptions<unknown>>) =>
    watch(resilience.run({ key: 'it', ...policy, ...more }, work));
  const settle = async (work: Work, more?: Partial<RunOptions<unknown>>) => {
    const seen = call(work, more);
    await clock.advance(0);
    for (let waited = 0; !seen.done && waited < 60_000; waited += 10) await clock.advance(10);
    return seen;
  };
  /** Work that takes this long, and stops if it is aborted. */
  const taking =
    (duration: number, result: () => unknown = () => 'ok'): Work =>
    ({ signal }) =>
      clock.sleep(duration, signal).then(result);
  const command = () => resilience.command('it');
  return { ...context, call, settle, taking, command, stats: () => command().stats() };
}
