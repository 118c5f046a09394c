import { Readable } from 'node:stream';

export const GIGABYTE = 2 ** 30;
const CHUNK = Buffer.alloc(64 * 1024, 'x');

export function gigabyte() {
  let left = GIGABYTE / CHUNK.length;
  return new Readable({
    read() {
      this.push(left-- > 0 ? CHUNK : null);
    },
  });
}

export async function countBytes(stream: AsyncIterable<Buffer>) {
  let bytes = 0;
  for await (const chunk of stream) bytes += chunk.length;
  return bytes;
}
