import { StreamableFile } from '@nestjs/common';
import { Stream } from 'node:stream';

const READ_ONCE = [Stream, ReadableStream, Response, StreamableFile];

/** Whether a second caller would find this value empty, so that it must be neither kept nor shared. */
export function isReadOnce(value: unknown): boolean {
  return READ_ONCE.some((type) => value instanceof type);
}
