import type { Clock } from '../../engine/index.js';
import { exchange, type EurekaReply, type EurekaRequest } from './exchange.js';
import { urlOf, type Address } from '../instance.js';

const REQUEST_TIMEOUT = 5000;

const HINTS: Record<number, string> = {
  302: 'it leads to no registry, or away from HTTPS; for a login page, put user and password in the URL',
  401: 'check the user and password in the URL',
  403: 'it is still starting, or its security settings refuse this client',
  404: 'the URL usually ends in /eureka/',
};

export interface Question<T> extends EurekaRequest {
  /** Throws if the reply is no answer, so that another server is asked. */
  read(reply: EurekaReply): T;
}

export function requireSuccess({ status }: EurekaReply): void {
  if (status >= 200 && status < 300) return;
  throw new Error(`status ${status}${status in HINTS ? ` (${HINTS[status]})` : ''}`);
}

/** The servers of one cluster. They copy each other's writes, so any one of them will do. */
export class EurekaServers {
  private preferred: number = 0;

  constructor(
    private readonly addresses: readonly Address[],
    private readonly clock: Clock,
  ) {}

  /** Starts with the server that answered last. */
  async askInTurn<T>(question: Question<T>, stop: AbortSignal): Promise<T> {
    const { addresses, preferred } = this;
    const failures: Error[] = [];
    for (let turn = 0; turn < addresses.length; turn++) {
      const index = (preferred + turn) % addresses.length;
      try {
        const answer = await this.ask(addresses[index]!, question, REQUEST_TIMEOUT, stop);
        this.preferred = index;
        return answer;
      } catch (error) {
        failures.push(error as Error);
      }
    }
    throw allFailed(failures);
  }

  /** For when there is no time to take turns. */
  askAtOnce<T>(question: Question<T>, timeout: number, stop: AbortSignal): Promise<T> {
    const answers = this.addresses.map((address) => this.ask(address, question, timeout, stop));
    return Promise.any(answers).catch((error: AggregateError) => {
      throw allFailed(error.errors as Error[]);
    });
  }

  private async ask<T>(
    address: Address,
    question: Question<T>,
    timeout: number,
    stop: AbortSignal,
  ): Promise<T> {
    // Not `AbortSignal.any`: on Node 20 a long-lived source remembers every signal made from it.
    const request = new AbortController();
    const cancel = (): void => request.abort(new Error('the application is shutting down'));
    const timer = this.clock.setBackgroundTimer(
      () => request.abort(new Error(`no reply within ${timeout} ms`)),
      timeout,
    );
    if (stop.aborted) cancel();
    stop.addEventListener('abort', cancel);
    try {
      request.signal.throwIfAborted();
      return question.read(await exchange(address, question, request.signal));
    } catch (error) {
      const { message, code } = (request.signal.reason ?? error) as NodeJS.ErrnoException;
      throw new Error(`${urlOf(address)}/: ${message || code}`);
    } finally {
      timer.cancel();
      stop.removeEventListener('abort', cancel);
    }
  }
}

function allFailed(failures: readonly Error[]): Error {
  return new Error(`Eureka failed at ${failures.map(({ message }) => message).join('; and at ')}`);
}
