import { HttpException } from '@nestjs/common';

const REPLIES = {
  TIMEOUT: [504, 'Gateway Timeout', 'The operation timed out'],
  CIRCUIT_OPEN: [503, 'Service Unavailable', 'The service is temporarily unavailable'],
  BULKHEAD_FULL: [503, 'Service Unavailable', 'The service is too busy'],
  RATE_LIMITED: [503, 'Service Unavailable', 'The service is over its rate limit'],
  CANCELLED: [499, 'Client Closed Request', 'The request was cancelled'],
  NO_INSTANCE: [503, 'Service Unavailable', 'The service has no instance available'],
  OVERLOADED: [503, 'Service Unavailable', 'The service is overloaded'],
  REMOTE_ERROR: [502, 'Bad Gateway', 'An upstream service failed'],
} as const;

export type ResilienceErrorCode = keyof typeof REPLIES;

/** What a remote caller sees. Unlike the error's own `message`, it names nothing internal. */
export interface ResilienceErrorBody {
  statusCode: number;
  error: string;
  message: string;
  code: ResilienceErrorCode;
}

export abstract class ResilienceError extends HttpException {
  readonly code: ResilienceErrorCode;
  /** The command that raised the error. */
  readonly key: string;
  /** `false` means that the work certainly did not begin, so a write is safe to repeat. */
  readonly started: boolean;

  protected constructor(code: ResilienceErrorCode, key: string, started: boolean, what: string) {
    const reply = REPLIES[code];
    super({ statusCode: reply[0], error: reply[1], message: reply[2], code }, reply[0]);
    this.message = `${key} ${what}`;
    this.code = code;
    this.key = key;
    this.started = started;
  }

  override getResponse(): ResilienceErrorBody {
    return super.getResponse() as ResilienceErrorBody;
  }
}

export class CommandTimeoutError extends ResilienceError {
  constructor(key: string, elapsed: number, started: boolean = true) {
    super('TIMEOUT', key, started, `timed out after ${Math.round(elapsed)} ms`);
  }
}

export class CircuitOpenError extends ResilienceError {
  /** @param retryAfter Milliseconds until a call may be let through again. */
  constructor(
    key: string,
    readonly retryAfter: number,
  ) {
    super('CIRCUIT_OPEN', key, false, 'was refused: its circuit is open');
  }
}

export class BulkheadFullError extends ResilienceError {
  constructor(key: string) {
    super('BULKHEAD_FULL', key, false, 'was refused: its bulkhead is full');
  }
}

export class RateLimitedError extends ResilienceError {
  /** @param retryAfter Milliseconds until a call may be let through again. */
  constructor(
    key: string,
    readonly retryAfter: number,
  ) {
    super('RATE_LIMITED', key, false, 'was refused: it is over its rate limit');
  }
}

/** A service had more requests than it could serve, and refused this one before it began. */
export class OverloadedError extends ResilienceError {
  /** @param retryAfter Milliseconds until the request is worth sending again. */
  constructor(
    key: string,
    readonly retryAfter: number,
  ) {
    super('OVERLOADED', key, false, 'was refused: the service is overloaded');
  }
}

export class CallCancelledError extends ResilienceError {
  constructor(key: string, started: boolean = true) {
    super('CANCELLED', key, started, 'was cancelled: its caller has gone');
  }
}

export class NoInstanceError extends ResilienceError {
  constructor(key: string, service: string) {
    super('NO_INSTANCE', key, false, `found no instance of ${service}`);
  }
}

export interface UpstreamReply {
  status: number;
  body: unknown;
  /** By lower-case name. On an error it is not enumerable, so no logger prints it. */
  headers?: Record<string, string | string[] | undefined>;
}

export interface RemoteFailure {
  /** What went wrong when there was no reply, such as `ECONNRESET`. Never a URL or a header. */
  reason?: string;
  upstream?: UpstreamReply;
  /** The reply's `Retry-After`, in milliseconds. */
  retryAfter?: number;
  /** `false` when nothing was sent. */
  started?: boolean;
}

export class RemoteCallError extends ResilienceError {
  /** Present if there was a reply. */
  readonly upstream: UpstreamReply | undefined;
  /** The reply's `Retry-After`, in milliseconds. */
  readonly retryAfter: number | undefined;
  /** What went wrong, if not the reply's status: a code such as `ECONNRESET`, or a few words. */
  readonly reason: string | undefined;

  constructor(key: string, { reason, upstream, retryAfter, started = true }: RemoteFailure) {
    const what = reason ?? (upstream ? `status ${upstream.status}` : 'no reply');
    super('REMOTE_ERROR', key, started, `failed upstream: ${what}`);
    this.reason = reason;
    this.upstream = upstream && Object.defineProperty(upstream, 'headers', { enumerable: false });
    this.retryAfter = retryAfter;
  }
}

/** Options that cannot work. It lists every mistake that was found. */
export class ResilienceConfigError extends Error {
  override readonly name = 'ResilienceConfigError';

  constructor(readonly mistakes: readonly string[]) {
    super(`Invalid resilience settings:\n${mistakes.map((line) => `  - ${line}`).join('\n')}`);
  }
}
