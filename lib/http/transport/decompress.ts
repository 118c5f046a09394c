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
/** The queues below the one that ends at `maxResponseSize`. */
const QUEUE_SIZES = [8 * SMALL, 64 * SMALL];
const GZIP_MAGIC = 0x1f8b;

/** Absent for an encoding that we cannot undo. */
export function codecOf(encoding: string): Codec | undefined {
  return CODECS.get(encoding.toLowerCase());
}

/** Its reader sets the pace, so it needs no limit. */
export function decompressStream(packed: Readable, codec: Codec): Readable {
  return pipeline(packed, codec.stream({ chunkSize: 64 * 1024 }), () => {}).on('error', () => {});
}

/** The size that a gzip body states in its last four bytes, or 0. It may be wrong. */
function statedSize(bytes: Buffer): number {
  return bytes.readUInt16BE(0) === GZIP_MAGIC ? bytes.readUInt32LE(bytes.length - 4) : 0;
}

/**
 * Unpacks one service's replies. Those of a like size take turns, which bounds the memory, and
 * one that outgrows its queue starts again in the next, so that it holds up no smaller reply.
 */
export class Decompressor {
  /** The last turn in each queue, by the queue's size. */
  private readonly queues = new Map<number, Promise<unknown>>();

  async unpack(bytes: Buffer, codec: Codec, limit: number, abortable: Abortable): Promise<Buffer> {
    try {
      const small = unpackSmall(bytes, codec, Math.min(limit, SMALL));
      if (small !== undefined) return small;
      const stated = statedSize(bytes);
      const sizes = [...QUEUE_SIZES.filter((size) => size >= stated && size < limit), limit];
      for (const size of sizes) {
        const queue = stated > limit ? Infinity : size;
        const body = await this.inTurn(queue, () => unpackLarge(bytes, codec, size, abortable));
        if (body !== undefined) return body;
      }
    } catch (error) {
      if (abortable.aborted) throw error;
      throw new BadReplyError('the reply could not be decompressed');
    }
    throw tooLarge(limit);
  }

  private inTurn<T>(queue: number, work: () => Promise<T>): Promise<T> {
    const result = (this.queues.get(queue) ?? Promise.resolve()).then(work);
    this.queues.set(queue, result.then(ignore, ignore));
    return result;
  }
}

function ignore(): void {}

function unpackSmall(bytes: Buffer, codec: Codec, maxOutputLength: number): Buffer | undefined {
  try {
    return codec.atOnce(bytes, { maxOutputLength });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw error;
  }
}

/** Gives undefined for a body that is larger than `limit`. */
async function unpackLarge(
  bytes: Buffer,
  codec: Codec,
  limit: number,
  abortable: Abortable,
): Promise<Buffer | undefined> {
  if (abortable.aborted) throw abortable.reason;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of codec
    .stream({ chunkSize: SMALL })
    .end(bytes) as AsyncIterable<Buffer>) {
    if (abortable.aborted) throw abortable.reason;
    if ((size += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
