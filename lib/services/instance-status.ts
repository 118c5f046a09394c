/**
 * - `healthy`: its last result, if any, was an answer;
 * - `failing`: its last result was a failure, and it stays so until it answers;
 * - `draining`: it has said that it is shutting down;
 * - `ejected`: it gets requests only when no other instance can take them.
 */
export type InstanceState = 'healthy' | 'failing' | 'draining' | 'ejected';

/** Whether an instance failed many times in a row, or a larger share of requests than its peers. */
export type EjectionReason = 'consecutive-failures' | 'error-rate';

/** One instance, as this process sees it. */
export interface InstanceStatus {
  /** Without credentials. */
  readonly url: string;
  readonly state: InstanceState;
  readonly inFlight: number;
  readonly ejected: boolean;
  /** Milliseconds until it is tried again; 0 if it is not ejected. */
  readonly ejectedFor: number;
  /** Present while it is ejected. */
  readonly ejectionReason: EjectionReason | undefined;
  /** Requests that have ended since it was discovered. */
  readonly requests: number;
  /** Since it was discovered. */
  readonly failures: number;
  readonly failuresInARow: number;
  /** A status such as `503`, a code such as `ECONNREFUSED`, or `TIMEOUT`. */
  readonly lastFailure: string | undefined;
  /** Requests a second, over the last 10 s. */
  readonly rate: number;
  /** The share of those that failed, from 0 to 1. */
  readonly errorShare: number;
  /** The mean milliseconds that its answers took in that time; absent if there were none. */
  readonly latency: number | undefined;
}
