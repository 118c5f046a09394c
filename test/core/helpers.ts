import type { CommandHandle } from 'nestjs-breakwater';

export const never = <T = never>() => new Promise<T>(() => {});

export const boom = async (): Promise<never> => {
  throw new Error('boom');
};

/** Follows a promise, so that a test can pass time before it looks at the result. */
export function track<T>(promise: PromiseLike<T>) {
  const result: { settled: boolean; value?: T; error?: any } = { settled: false };
  promise.then(
    (value) => Object.assign(result, { settled: true, value }),
    (error) => Object.assign(result, { settled: true, error }),
  );
  return result;
}

export async function errorOf(promise: PromiseLike<unknown>): Promise<any> {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}

export async function repeat(times: number, call: () => PromiseLike<unknown>) {
  for (let done = 0; done < times; done++) await Promise.allSettled([call()]);
}

/** The counts that are not zero. */
export function counted(command: CommandHandle) {
  return Object.fromEntries(
    Object.entries(command.stats().counts).filter(([, count]) => count > 0),
  );
}
