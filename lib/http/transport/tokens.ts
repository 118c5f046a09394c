import { AsyncLocalStorage } from 'node:async_hooks';
import * as v from 'valibot';
import {
  causeOf,
  errorClassOf,
  scopes,
  ThrottledLog,
  type Clock,
  type Engine,
} from '../../engine/index.js';
import { durationOrZero } from '../../options/schema-parts.js';
import type { AccessToken, TokenSource } from '../../services/transport-options.js';
import { abortableOf, untilAborted } from './abortable.js';

const FETCH_TIMEOUT = 10_000;
const EARLIEST_RENEWAL = 5 * 60_000;
const PAUSE_AFTER_FAILURE = 1000;

export interface Token {
  readonly authorization: string;
  readonly expiresAt: number;
  renewAt: number;
}

/** Its message gives the cause in a word. The source's own error may quote a secret. */
export class NoTokenError extends Error {}

/** The current token of one source. One fetch at a time serves all callers. */
export class Tokens {
  private token: Token | undefined = undefined;
  private fetching: Promise<Token> | undefined = undefined;
  /** A timer or socket that the source made keeps this context after the fetch has ended. */
  private readonly insideFetch = new AsyncLocalStorage<{ isRunning: boolean }>();
  private readonly clock: Clock;
  private readonly log: ThrottledLog;

  constructor(
    private readonly name: string,
    private readonly fetchToken: TokenSource['fetchToken'],
    { clock, log }: Engine,
  ) {
    this.clock = clock;
    this.log = new ThrottledLog(log);
  }

  /** The source itself is making this request, which would wait for its own result. */
  get isAskedBySource(): boolean {
    return this.insideFetch.getStore()?.isRunning === true;
  }

  /** A token that is near its expiry is still used, while the next one is fetched. */
  get(): Token | Promise<Token> {
    const { token } = this;
    const now = this.clock.now();
    if (token === undefined || now >= token.expiresAt) return this.renew();
    if (now >= token.renewAt) void this.renew();
    return token;
  }

  /** A 401 for a token that has since been replaced says nothing of the new one. */
  reject(token: Token): void {
    if (this.token === token) this.token = undefined;
  }

  private renew(): Promise<Token> {
    if (this.fetching === undefined) {
      // No caller's deadline or abort may reach a fetch that all callers share.
      this.fetching = scopes
        .run(undefined, () => this.fetch())
        .finally(() => (this.fetching = undefined));
      this.fetching.catch(() => {});
    }
    return this.fetching;
  }

  private async fetch(): Promise<Token> {
    const began = this.clock.now();
    const state = { isRunning: true };
    const controller = new AbortController();
    const timer = this.clock.setBackgroundTimer(
      () => controller.abort(new NoTokenError(`no answer in ${FETCH_TIMEOUT / 1000} s`)),
      FETCH_TIMEOUT,
    );
    try {
      const answer = Promise.resolve(
        this.insideFetch.run(state, this.fetchToken, controller.signal),
      );
      this.token = tokenOf(await untilAborted(answer, abortableOf(controller.signal)), began);
      return this.token;
    } catch (error) {
      throw this.failed(error);
    } finally {
      timer.cancel();
      state.isRunning = false;
      // While it is enabled, every promise in the process pays for it.
      this.insideFetch.disable();
    }
  }

  private failed(error: unknown): NoTokenError {
    const cause =
      error instanceof NoTokenError ? error.message : (causeOf(error) ?? errorClassOf(error));
    const now = this.clock.now();
    if (this.token !== undefined) this.token.renewAt = now + PAUSE_AFTER_FAILURE;
    if (this.log.allows('token', now))
      this.log.write('token', 'warn', `${this.name}: the token fetch failed (${cause})`);
    return new NoTokenError(`the token fetch failed (${cause})`);
  }
}

function tokenOf(answer: AccessToken | undefined, fetchedAt: number): Token {
  if (typeof answer?.token !== 'string' || !/^[\x20-\x7e]+$/.test(answer.token.trim()))
    throw new NoTokenError('fetchToken must give { token }, as one line of text');
  // A token that outlasts any timer, or does not say how long it lasts, is kept until a 401.
  const lifetime = v.parse(v.fallback(durationOrZero, Infinity), answer.expiresIn);
  const expiresAt = fetchedAt + lifetime;
  const renewAt = expiresAt - Math.min(lifetime / 5, EARLIEST_RENEWAL);
  return { authorization: `Bearer ${answer.token.trim()}`, expiresAt, renewAt };
}
