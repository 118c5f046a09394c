import type { IncomingHttpHeaders } from 'node:http';
import { Stream, type Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import type { Clock } from '../../engine/index.js';
import { connectTimeout } from '../../services/balance.js';
import type { Delivery, Ending } from '../../services/balanced-request.js';
import type { Abortable } from './abortable.js';
import { BadReplyError, codeOf, endingAfter, tooLarge } from './failures.js';
import { IdleTimer } from './idle-timer.js';
import { takeNotices } from './notices.js';
import { ReplyStream, type ReplySource } from './reply-stream.js';
import { Upload, type UploadListener } from './upload.js';

export type AnyDispatcher = Pick<Dispatcher, 'dispatch'>;

export interface ExchangeLimits {
  readonly clock: Clock;
  readonly idleTimeout: number;
  readonly maxResponseSize: number;
}

/** Present when a 2xx is to be streamed. It gives the error that the stream's reader sees. */
export type StreamErrorMapper = ((error: unknown) => Error) | undefined;

/** One request on the wire, and its reply. */
export class Exchange implements Dispatcher.DispatchHandler, Delivery, ReplySource, UploadListener {
  ending: Ending = 'withdrawn';
  cause: string | undefined = undefined;
  reused: boolean = false;
  shed: boolean = false;
  draining: string | undefined = undefined;
  /** Some of the request may have reached the other side. */
  sent: boolean = false;
  statusText: string = '';
  headers: IncomingHttpHeaders = {};
  /** The body of a streamed reply. */
  stream: ReplyStream | undefined = undefined;
  upload: Upload | undefined = undefined;
  /** Why there is no reply, when `ending` is not a status. */
  error: unknown = undefined;
  /** The error is that of the caller's own stream. */
  sourceFailed: boolean = false;
  private status: number = 0;
  private readonly chunks: Buffer[] = [];
  private size: number = 0;
  private isOver: boolean = false;
  private idle: IdleTimer | undefined = undefined;
  private controller: Dispatcher.DispatchController | undefined = undefined;
  private resolve: ((exchange: Exchange) => void) | undefined = undefined;

  constructor(
    readonly request: Dispatcher.DispatchOptions,
    private readonly limits: ExchangeLimits,
    private readonly streamErrorOf: StreamErrorMapper,
  ) {}

  get bytes(): Buffer {
    return this.chunks.length === 1 ? this.chunks[0]! : Buffer.concat(this.chunks, this.size);
  }

  /** Resolves at the end of the reply, or at the headers of a streamed one. It never rejects. */
  run(dispatcher: AnyDispatcher, abortable: Abortable): Promise<Exchange> {
    return new Promise((resolve) => {
      this.resolve = resolve;
      if (abortable.aborted) return this.withdraw(abortable.reason);
      abortable.onAbort((reason) => this.withdraw(reason));
      let { request } = this;
      if (request.body instanceof Stream) {
        this.upload = new Upload(request.body as Readable, this);
        request = { ...request, body: this.upload };
      }
      try {
        dispatcher.dispatch(request, this);
      } catch (error) {
        this.fail(endingAfter(codeOf(error), this.sent), error);
      }
    });
  }

  stopConnecting(): void {
    if (!this.sent) this.fail('unsent', connectTimeout());
  }

  discard(): void {
    if (!this.isOver) this.withdraw(new Error('The reply is no longer wanted'));
  }

  resumeReply(): void {
    this.idle?.moved();
    this.controller?.resume();
  }

  onUploadData(): void {
    this.idle?.moved();
  }

  /** From here to the reply's headers, only the call's timeout applies. */
  onUploadEnd(): void {
    if (this.stream === undefined) this.idle?.cancel();
  }

  onSourceError(error: unknown): void {
    this.sourceFailed = !this.isOver;
    this.withdraw(error);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.isOver) return controller.abort(new Error('Withdrawn while connecting'));
    this.sent = true;
    if (this.upload !== undefined && !this.upload.writableEnded) this.watchForStall('upload');
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders, text = ''): void {
    if (status < 200 || this.isOver) return;
    this.status = status;
    this.statusText = text;
    this.headers = headers;
    this.reused = false;
    takeNotices(this, status, headers);
    const { maxResponseSize } = this.limits;
    if (this.streamErrorOf !== undefined && status < 300) {
      this.stream = new ReplyStream(this);
      this.watchForStall('reply');
      this.settle(status);
    } else if (
      this.request.method !== 'HEAD' &&
      status !== 304 &&
      Number(headers['content-length']) > maxResponseSize
    ) {
      this.withdraw(tooLarge(maxResponseSize));
    }
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.isOver) return;
    if (this.stream !== undefined) {
      this.idle!.moved();
      if (!this.stream.push(chunk)) this.controller?.pause();
    } else if ((this.size += chunk.length) > this.limits.maxResponseSize) {
      this.withdraw(tooLarge(this.limits.maxResponseSize));
    } else {
      this.chunks.push(chunk);
    }
  }

  onResponseEnd(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.idle?.cancel();
    this.stream?.finish();
    this.settle(this.status);
  }

  onResponseError(_: unknown, error: Error): void {
    this.controller = undefined;
    this.fail(endingAfter(codeOf(error), this.sent), error);
  }

  private watchForStall(what: string): void {
    const { clock, idleTimeout } = this.limits;
    this.idle?.cancel();
    this.idle = new IdleTimer(clock, idleTimeout, () =>
      this.withdraw(new BadReplyError(`the ${what} stalled for idleTimeout (${idleTimeout} ms)`)),
    );
  }

  private withdraw(reason: unknown): void {
    this.fail('withdrawn', reason);
  }

  private fail(ending: Ending, error: unknown): void {
    if (this.isOver) return;
    this.isOver = true;
    this.error = error;
    this.cause = codeOf(error);
    this.idle?.cancel();
    this.settle(ending);
    this.controller?.abort(error as Error);
    this.upload?.destroy();
    if (this.stream?.destroyed === false) this.stream.destroy(this.streamErrorOf!(error));
  }

  private settle(ending: Ending): void {
    if (this.resolve === undefined) return;
    this.ending = ending;
    this.resolve(this);
    this.resolve = undefined;
  }
}
