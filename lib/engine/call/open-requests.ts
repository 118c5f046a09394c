import { CommandTimeoutError } from '../../errors.js';
import { LONGEST_TIMER, type Timer } from '../clock.js';
import type { Command } from '../command.js';
import { withoutStack } from '../errors/without-stack.js';

interface OpenRequest {
  readonly sentAt: number;
  readonly abort: (reason: unknown) => void;
  timer: Timer | undefined;
}

/** One attempt's `HttpService` requests that have no reply yet, and no timeout of their own. */
export class OpenRequests {
  private readonly requests = new Set<OpenRequest>();
  /** How long each may run. There is a limit only between the attempt's abort and its body's end. */
  private limit: number = Infinity;
  private hasAborted: boolean = false;

  constructor(private readonly command: Command) {}

  add(abort: OpenRequest['abort']): () => void {
    const request: OpenRequest = {
      sentAt: this.command.engine.clock.now(),
      abort,
      timer: undefined,
    };
    this.requests.add(request);
    this.setTimer(request);
    return () => {
      this.requests.delete(request);
      request.timer?.cancel();
    };
  }

  /** Returns whether any request is open. */
  limitTo(limit: number): boolean {
    if (limit !== this.limit) {
      this.limit = limit;
      for (const request of this.requests) this.setTimer(request);
    }
    return this.requests.size > 0;
  }

  /** The body has ended. If our abort of one request ended it, the rest would be left to hang. */
  stopLimiting(): void {
    if (!this.hasAborted) this.limitTo(Infinity);
  }

  private setTimer(request: OpenRequest): void {
    const { limit } = this;
    const { key, engine } = this.command;
    request.timer?.cancel();
    if (limit === Infinity) return;
    const abort = (): void => {
      this.hasAborted = true;
      request.abort(withoutStack(() => new CommandTimeoutError(key, limit)));
    };
    const left = request.sentAt + limit - engine.clock.now();
    request.timer = engine.clock.setBackgroundTimer(abort, Math.min(left, LONGEST_TIMER));
  }
}
