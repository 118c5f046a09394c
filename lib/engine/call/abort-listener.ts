import { addAbortListener } from 'node:events';
import type { Call } from './call.js';

interface Listener {
  readonly calls: Set<Call>;
  readonly subscription: Disposable;
}

/** One listener for each signal: Node warns of a leak past ten, and one signal may serve thousands. */
const listeners = new WeakMap<AbortSignal, Listener>();

export function cancelOnAbort(signal: AbortSignal, call: Call): void {
  let listener = listeners.get(signal);
  if (listener === undefined) {
    const calls = new Set<Call>();
    const subscription = addAbortListener(signal, () => {
      for (const waiting of calls) waiting.cancel(signal.reason);
    });
    listener = { calls, subscription };
    listeners.set(signal, listener);
  }
  listener.calls.add(call);
}

export function stopListening(signal: AbortSignal, call: Call): void {
  const listener = listeners.get(signal);
  if (!listener?.calls.delete(call) || listener.calls.size > 0) return;
  listener.subscription[Symbol.dispose]();
  listeners.delete(signal);
}
