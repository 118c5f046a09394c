import type { CircuitState } from './breaker/circuit-breaker.js';
import type { OutcomeName } from './counters.js';
import { detached } from './context/scope.js';

/** A circuit changed state. Half-open is reported when it is first seen, by a call or a read. */
export interface StateChangeEvent {
  readonly type: 'state';
  readonly key: string;
  readonly from: CircuitState;
  readonly to: CircuitState;
  readonly reason: string;
  /** The circuit is one partition's. Partitions are never named. */
  readonly partitioned: boolean;
  /** Milliseconds since 1970. */
  readonly at: number;
}

/** A call has its outcome. Its fallback, if any, comes after. */
export interface CallEvent {
  readonly type: 'call';
  readonly key: string;
  readonly outcome: OutcomeName;
  /** Milliseconds, queueing and retries included. */
  readonly duration: number;
  readonly attempts: number;
  /** Only the class: an error object can hold headers and credentials. */
  readonly errorClass: string | undefined;
  /** A dependency's status, such as `'503'`, or a code such as `'ECONNREFUSED'` or `'TIMEOUT'`. */
  readonly cause: string | undefined;
}

export interface FallbackEvent {
  readonly type: 'fallback';
  readonly key: string;
  readonly outcome: 'fallbackSuccess' | 'fallbackFailure';
}

export type ResilienceEvent = StateChangeEvent | CallEvent | FallbackEvent;
type Listener = (event: ResilienceEvent) => void;

export class Events {
  /** Senders check this first, so that events cost nothing while nobody listens. */
  heard: boolean = false;
  private readonly listeners = new Set<Listener>();

  constructor(private readonly onListenerError: (error: unknown) => void) {}

  /** Returns the function that stops listening. */
  listen(listener: Listener): () => void {
    this.listeners.add(listener);
    this.heard = true;
    return () => {
      this.listeners.delete(listener);
      this.heard = this.listeners.size > 0;
    };
  }

  emit(event: ResilienceEvent): void {
    for (const listener of this.listeners) {
      try {
        // What a listener starts is no part of the call that happens to be around it.
        detached(() => listener(event));
      } catch (error) {
        this.onListenerError(error);
      }
    }
  }
}
