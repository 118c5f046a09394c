import type { Attempt } from '../engine/index.js';
import type { Address } from './instance.js';

/**
 * How a request to one instance ended: with a status, or
 * - `unsent`: no connection was made;
 * - `reset`: the connection ended before the reply did;
 * - `failed`: the instance was too slow, or did not speak HTTP;
 * - `withdrawn`: this side gave up, or could not send it.
 */
export type Ending = number | 'unsent' | 'reset' | 'failed' | 'withdrawn';

/** What came of sending a request to one instance. */
export interface Delivery {
  readonly ending: Ending;
  /** When there is no status: the error's code, such as `ECONNREFUSED`. */
  readonly cause?: string;
  /** For a `reset`: the connection had served an earlier request, and no reply had begun. */
  readonly reused?: boolean;
  /** A 503 with `OVERLOADED_HEADER`: the instance refused the request before it began. */
  readonly shed?: boolean;
  /** The value of the reply's `DRAINING_HEADER`. */
  readonly draining?: string;
  /** Frees what a reply holds, when another takes its place. */
  discard?(): void;
}

/** A request that any instance of a service can answer. */
export interface BalancedRequest<D extends Delivery> {
  /** Absent outside a protected call. */
  readonly attempt: Attempt | undefined;
  /** Names requests that take about equally long, such as those of one client method. Never a URL. */
  readonly operation: string;
  /** `'unsent'` is for a write that must not arrive twice, `'never'` for a body that is used up. */
  resendable(): 'always' | 'unsent' | 'never';
  /**
   * It must not reject.
   * @param mayMoveOn `stopConnecting` may follow.
   * @param newConnection No connection that has been used before will do.
   */
  sendTo(address: Address, now: number, mayMoveOn: boolean, newConnection: boolean): Promise<D>;
  /** Ends the latest send as `unsent`, if it still has no connection. */
  stopConnecting(): void;
}
