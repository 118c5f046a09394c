import type { OutgoingHttpHeaders } from 'node:http';
import { PassThrough, Readable, Writable } from 'node:stream';

type Done = (error?: Error | null) => void;

/** The request as axios has encoded it. */
export interface EncodedRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer | Readable | undefined;
  readonly signal: AbortSignal;
}

export interface EncodedReply {
  readonly status: number;
  readonly statusText: string;
  readonly headers: object;
  readonly body: Buffer | Readable;
}

export type SendEncoded = (request: EncodedRequest) => Promise<EncodedReply>;

/** As much of Node's `ClientRequest` as axios uses. */
class RequestStandIn extends Writable {
  private readonly controller = new AbortController();
  private readonly chunks: Buffer[] = [];
  private upload: PassThrough | undefined = undefined;
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(
    private readonly options: Omit<EncodedRequest, 'body' | 'signal'>,
    private readonly send: SendEncoded,
    private readonly onResponse: (response: Readable) => void,
  ) {
    super({ autoDestroy: false });
    this.once('pipe', () => this.start((this.upload = new PassThrough())));
  }

  setTimeout(delay: number, onTimeout: () => void): void {
    if (delay <= 0) return;
    this.timer = setTimeout(() => {
      onTimeout();
      // Axios 1.7 leaves this to `follow-redirects`.
      this.destroy();
    }, delay);
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    // The transport reports an upload that it has cut short.
    if (this.upload) return void this.upload.write(chunk, () => done());
    this.chunks.push(chunk);
    done();
  }

  override _final(done: Done): void {
    if (this.upload) this.upload.end();
    else this.start(this.chunks.length > 0 ? Buffer.concat(this.chunks) : undefined);
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    clearTimeout(this.timer);
    this.controller.abort(error ?? undefined);
    done(error);
  }

  private start(body: EncodedRequest['body']): void {
    const { method, path, headers } = this.options;
    this.send({ method, path, headers, body, signal: this.controller.signal })
      .then(({ status, statusText, headers, body }) => {
        clearTimeout(this.timer);
        const stream = body instanceof Readable ? body : Readable.from(body, { objectMode: false });
        this.onResponse(
          Object.assign(stream, { statusCode: status, statusMessage: statusText, headers }),
        );
      })
      .catch((error: Error) => this.destroy(error));
  }
}

/** A value for axios's `transport` option: axios encodes and decodes, and `send` carries. */
export function axiosTransport(send: SendEncoded): object {
  return {
    request: (options: EncodedRequest, onResponse: (response: Readable) => void) =>
      new RequestStandIn(options, send, onResponse),
  };
}
