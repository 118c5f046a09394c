/** What can end a request early. An attempt is one. */
export interface Abortable {
  readonly aborted: boolean;
  readonly reason: unknown;
  onAbort(listener: (reason: unknown) => void): unknown;
}

/** Stops waiting for work that others share, and leaves it running. */
export function untilAborted<T>(work: Promise<T>, abortable: Abortable): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject);
    if (abortable.aborted) reject(abortable.reason);
    else abortable.onAbort(reject);
  });
}

export function abortableOf(signal: AbortSignal): Abortable {
  return {
    get aborted() {
      return signal.aborted;
    },
    get reason(): unknown {
      return signal.reason as unknown;
    },
    onAbort: (listener) => signal.addEventListener('abort', () => listener(signal.reason)),
  };
}

export const NEVER_ABORTED: Abortable = { aborted: false, reason: undefined, onAbort: () => {} };
