import { HttpException } from '@nestjs/common';
import { withoutCredentials } from '../../engine/index.js';
import { ResilienceError } from '../../errors.js';
import {
  forbidCachingIf,
  isAnswered,
  isClosed,
  setRetryAfter,
  type RawResponse,
} from './http-response.js';
import { ServedRequest } from './served-request.js';
import { errorText } from './transport-errors.js';

export class HttpRequest extends ServedRequest {
  private degraded: boolean = false;

  constructor(
    request: object,
    private readonly response: RawResponse,
  ) {
    super(request);
  }

  /** A handler with `@Res()` may return long before it replies. */
  get isOver(): boolean {
    return isAnswered(this.response) || (this.handled && isClosed(this.response));
  }

  override get isAwaited(): boolean {
    return !this.response.headersSent && !this.isOver;
  }

  markDegraded(): void {
    if (this.degraded) return;
    this.degraded = true;
    forbidCachingIf(this.response, () => true);
  }

  protected passOn(thrown: unknown, fail: (error: unknown) => void): void {
    const error = withoutCredentials(thrown);
    setRetryAfter(this.response, error);
    // Once an event stream has begun, Nest sends the error's own message, which names the command.
    if (error instanceof ResilienceError && this.response.headersSent)
      fail(new HttpException(errorText(error), error.getStatus()));
    else fail(error);
  }
}
