import { BadRequestException } from '@nestjs/common';
import {
  claimWrite,
  parseRetryAfter,
  standIn,
  type Attempt,
  type Clock,
  type PriorityName,
  type Scope,
  type WriteGuard,
} from '../../engine/index.js';
import { OverloadedError, RemoteCallError } from '../../errors.js';
import type { Address } from '../../services/instance.js';
import type { ClientResponse } from '../../services/transport-options.js';
import type { Abortable } from './abortable.js';
import type { AnyDispatcher } from './exchange.js';
import { codeOf } from './failures.js';
import { isWrite } from './methods.js';

const MOST_REDIRECTS = 5;

export function statusError(key: string, response: ClientResponse, clock: Clock): RemoteCallError {
  const { status, headers, body } = response;
  const retryAfter = parseRetryAfter(headers['retry-after'], clock.wallTime());
  return new RemoteCallError(key, { upstream: { status, headers, body }, retryAfter });
}

/** The caller's own mistake: a logged 500 that no circuit counts. */
function callersFault(message: string, options?: ErrorOptions): TypeError {
  const error = new TypeError(message, options);
  standIn(error, new BadRequestException());
  return error;
}

/** A write that a rival attempt made needless is refused. Its 499 must not pass for the caller's fault. */
function claimOrRefuse(guards: readonly WriteGuard[], kind: 'post' | 'stream'): () => void {
  try {
    return claimWrite(guards, kind);
  } catch (error) {
    standIn(error, { code: codeOf(error) });
    throw error;
  }
}

/** One request on its way through the layers: who waits for it, and what has become of it so far. */
export class Sending {
  /** Where it goes, if not to a named service. */
  address: Address | undefined = undefined;
  /** These two are in place of the transport's own. */
  dispatcher: AnyDispatcher | undefined = undefined;
  idleTimeout: number | undefined = undefined;
  mostRedirects: number = MOST_REDIRECTS;
  /** A limit of the request's own, in milliseconds. */
  timeout: number = Infinity;
  writeGuards: readonly WriteGuard[] | undefined;

  /** Some of it may have reached a server that did not shed it. */
  arrived: boolean = false;
  /** Its body is a stream that has begun to be read. */
  streamUsed: boolean = false;
  /** The latest reply says that the request was shed. */
  shed: boolean = false;
  statusText: string = '';
  redirectedTo: string | undefined = undefined;

  /**
   * @param scope Given for a request that a body makes. Otherwise the request is all of the attempt.
   * @param operation Groups requests for the balancer's latency figures.
   */
  constructor(
    readonly attempt: Attempt | undefined,
    private readonly scope: Scope | undefined,
    public abortable: Abortable,
    readonly operation: string,
    private readonly idempotent: boolean,
  ) {
    this.writeGuards = attempt?.writeGuards;
  }

  get priority(): PriorityName {
    return (this.scope ?? this.attempt?.execution.scope)?.priority ?? 'normal';
  }

  private get key(): string {
    return this.attempt?.command.key ?? 'A request';
  }

  timeLeft(now: number): number {
    const deadline = (this.scope ?? this.attempt)?.deadlineAt(now) ?? Infinity;
    return Math.min(deadline - now, this.timeout);
  }

  resendable(): 'always' | 'unsent' | 'never' {
    if (this.streamUsed || this.abortable.aborted) return 'never';
    return this.idempotent ? 'always' : 'unsent';
  }

  /**
   * Keeps the calls around a write from repeating it, and throws if a rival attempt has written.
   * Call the result once the request has ended: it takes the claim back if nothing was spent.
   */
  claim(method: string, hasStream: boolean): (() => void) | undefined {
    const guards = this.writeGuards;
    if (guards === undefined) return undefined;
    const post = isWrite(method) && !this.idempotent ? claimOrRefuse(guards, 'post') : undefined;
    let stream: (() => void) | undefined;
    const settle = (): void => {
      if (!this.arrived) post?.();
      if (!this.streamUsed) stream?.();
    };
    try {
      if (hasStream) stream = claimOrRefuse(guards, 'stream');
    } catch (error) {
      settle();
      throw error;
    }
    return settle;
  }

  /** Whether this reply means that no instance began the work. */
  wasRefused({ status }: Pick<ClientResponse, 'status'>): boolean {
    return this.shed && status === 503 && !this.arrived;
  }

  errorFor(response: ClientResponse, clock: Clock): RemoteCallError | OverloadedError {
    const error = statusError(this.key, response, clock);
    return this.wasRefused(response) ? new OverloadedError(this.key, error.retryAfter ?? 0) : error;
  }

  /** There is no usable reply. */
  failure(reason: string): RemoteCallError {
    return new RemoteCallError(this.key, { reason, started: this.arrived });
  }

  unsendable(why: string): TypeError {
    return callersFault(`The request was not sent: ${why}`);
  }

  sourceFailure(cause: unknown): TypeError {
    return callersFault('The request was cut short: the stream that is its body failed', { cause });
  }
}
