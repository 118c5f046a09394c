import { finished, pipeline, Transform, type Readable, type TransformCallback } from 'node:stream';

export interface UploadListener {
  onUploadData(): void;
  onUploadEnd(): void;
  /** The caller's own stream failed, which says nothing of the service. */
  onSourceError(error: unknown): void;
}

/**
 * Stands in for the caller's stream in one send. Undici destroys the body of a request that fails,
 * so the source is touched only once there is a connection, and can otherwise go elsewhere.
 */
export class Upload extends Transform {
  began: boolean = false;

  constructor(
    private readonly source: Readable,
    private readonly listener: UploadListener,
  ) {
    // A source may be in object mode. A chunk that is not bytes then fails here, not in its emitter.
    super({ writableObjectMode: true, writableHighWaterMark: 1 });
    this.on('error', () => {});
    // Until the source is read, its errors would have no listener and end the process.
    source.on('error', () => {});
  }

  override _read(size: number): void {
    if (!this.began) {
      this.began = true;
      finished(this.source, { writable: false }, (error) => {
        if (error && !this.destroyed) this.listener.onSourceError(error);
      });
      pipeline(this.source, this, () => {});
    }
    super._read(size);
  }

  override _transform(chunk: unknown, _encoding: string, done: TransformCallback): void {
    this.listener.onUploadData();
    if (typeof chunk === 'string' || chunk instanceof Uint8Array) done(null, chunk);
    else this.listener.onSourceError(new TypeError('the stream must give text or bytes'));
  }

  override _flush(done: TransformCallback): void {
    this.listener.onUploadEnd();
    done();
  }
}
