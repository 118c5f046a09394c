import { Readable } from 'node:stream';

export interface ReplySource {
  /** The reader wants more. */
  resumeReply(): void;
  /** The reader wants no more. */
  discard(): void;
}

/** The body of a streamed reply. */
export class ReplyStream extends Readable {
  /** All of the body has arrived, though it may not have been read. */
  complete: boolean = false;

  constructor(private readonly source: ReplySource) {
    super({ highWaterMark: 64 * 1024 });
    // A stream that nobody reads fails too, and that must not end the process.
    this.on('error', () => {});
  }

  finish(): void {
    this.complete = true;
    this.push(null);
  }

  override _read(): void {
    if (!this.complete) this.source.resumeReply();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.source.discard();
    done(error);
  }
}
