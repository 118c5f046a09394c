import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Attempt } from '../../engine/index.js';
import { connectTimeout, type Delivery, type Ending } from '../../services/balance.js';

const RESETS = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET', 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH'];
/** Undici would not build the request, or the application has closed. */
const OUR_OWN = ['UND_ERR_INVALID_ARG', 'UND_ERR_NOT_SUPPORTED', 'UND_ERR_DESTROYED'];

export class TooLargeError extends Error {
  constructor(limit: number) {
    super(`the reply is larger than maxResponseSize (${limit} bytes)`);
  }
}

/** One request on the wire and its reply, read whole. */
export class Exchange implements Dispatcher.DispatchHandler, Delivery {
  ending: Ending = 'withdrawn';
  /** Some of the request may have reached the other side. */
  sent: boolean = false;
  headers: IncomingHttpHeaders = {};
  /** Why there is no reply, when `ending` is not a status. */
  error: unknown = undefined;
  private status: number = 0;
  private readonly chunks: Buffer[] = [];
  private size: number = 0;
  private controller: Dispatcher.DispatchController | undefined = undefined;
  private resolve: ((exchange: Exchange) => void) | undefined = undefined;

  constructor(
    readonly request: Dispatcher.DispatchOptions,
    private readonly maxSize: number,
  ) {}

  get body(): Buffer {
    return this.chunks.length === 1 ? this.chunks[0]! : Buffer.concat(this.chunks, this.size);
  }

  /** It never rejects. */
  run(dispatcher: Dispatcher, attempt: Attempt): Promise<Exchange> {
    return new Promise((resolve) => {
      this.resolve = resolve;
      attempt.onAbort((reason) => this.withdraw(reason));
      if (!attempt.aborted) dispatcher.dispatch(this.request, this);
    });
  }

  stopConnecting(): void {
    if (!this.sent) this.end('unsent', connectTimeout());
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.resolve === undefined) controller.abort(new Error('Withdrawn while connecting'));
    else this.sent = true;
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.status = status;
    this.headers = headers;
    if (this.request.method !== 'HEAD' && Number(headers['content-length']) > this.maxSize)
      this.withdraw(new TooLargeError(this.maxSize));
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size > this.maxSize) this.withdraw(new TooLargeError(this.maxSize));
    else this.chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.end(this.status, undefined);
  }

  onResponseError(_: unknown, error: NodeJS.ErrnoException): void {
    const { code = '' } = error;
    if (OUR_OWN.includes(code)) this.end('withdrawn', error);
    else if (!this.sent) this.end('unsent', error);
    else this.end(RESETS.includes(code) ? 'reset' : 'failed', error);
  }

  private withdraw(reason: unknown): void {
    if (this.resolve === undefined) return;
    this.end('withdrawn', reason);
    this.controller?.abort(reason as Error);
  }

  private end(ending: Ending, error: unknown): void {
    const { resolve } = this;
    if (resolve === undefined) return;
    this.resolve = undefined;
    this.ending = ending;
    this.error = error;
    resolve(this);
  }
}
