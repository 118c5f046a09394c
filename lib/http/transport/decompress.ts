import { pipeline, type Readable, type Transform } from 'node:stream';
import { brotliDecompressSync, createBrotliDecompress, createUnzip, unzipSync } from 'node:zlib';
import type { Abortable } from './abortable.js';
import { BadReplyError, codeOf, tooLarge } from './failures.js';

interface Codec {
  readonly atOnce: (bytes: Buffer, options: { maxOutputLength: number }) => Buffer;
  readonly stream: (options: { chunkSize: number }) => Transform;
}

const ZLIB: Codec = { atOnce: unzipSync, stream: createUnzip };
const CODECS = new Map<string, Codec>([
  ['gzip', ZLIB],
  ['x-gzip', ZLIB],
  ['deflate', ZLIB],
  ['br', { atOnce: brotliDecompressSync, stream: createBrotliDecompress }],
]);

export const ACCEPT_ENCODING = 'gzip, deflate, br';
/** This much unpacks in under a millisecond, which is too little to send to another thread. */
const SMALL = 256 * 1024;

/** Absent for an encoding that we cannot undo. */
export function codecOf(encoding: string): Codec | undefined {
  return CODECS.get(encoding.toLowerCase());
}

/** Its reader sets the pace, so it needs no limit. */
export function decompressStream(packed: Readable, codec: Codec): Readable {
  return pipeline(packed, codec.stream({ chunkSize: 64 * 1024 }), () => {}).on('error', () => {});
}

/** Unpacks one service's replies. Large ones take turns, so that memory holds one at a time. */
export class Decompressor {
  private lastLarge: Promise<unknown> = Promise.resolve();

  async unpack(bytes: Buffer, codec: Codec, limit: number, abortable: Abortable): Promise<Buffer> {
    try {
      return (
        unpackSmall(bytes, codec, Math.min(limit, SMALL)) ??
        (await this.inTurn(() => unpackLarge(bytes, codec, limit, abortable)))
      );
    } catch (error) {
      if (abortable.aborted || error instanceof BadReplyError) throw error;
      throw new BadReplyError('the reply could not be decompressed');
    }
  }

  private inTurn(work: () => Promise<Buffer>): Promise<Buffer> {
    const result = this.lastLarge.then(work);
    this.lastLarge = result.then(
      () => {},
      () => {},
    );
    return result;
  }
}

function unpackSmall(bytes: Buffer, codec: Codec, maxOutputLength: number): Buffer | undefined {
  try {
    return codec.atOnce(bytes, { maxOutputLength });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw error;
  }
}

async function unpackLarge(
  bytes: Buffer,
  codec: Codec,
  limit: number,
  abortable: Abortable,
): Promise<Buffer> {
  if (abortable.aborted) throw abortable.reason;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of codec
    .stream({ chunkSize: SMALL })
    .end(bytes) as AsyncIterable<Buffer>) {
    if (abortable.aborted) throw abortable.reason;
    if ((size += chunk.length) > limit) throw tooLarge(limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
