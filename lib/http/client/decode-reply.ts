import { MIMEType, promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { TooLargeError } from './exchange.js';

type Decompress = (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>;

const DECOMPRESSORS = new Map<string, Decompress>([
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
  ['identity', async (bytes) => bytes],
]);

export const ACCEPT_ENCODING = 'gzip, deflate, br';

const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
const TEXT_TYPE = /^text\/|^[^;]*[/+](xml|yaml|javascript|x-www-form-urlencoded)\s*(;|$)|charset=/i;
const utf8 = new TextDecoder();

/** Its errors quote nothing of the reply. */
export async function decompress(bytes: Buffer, encoding: string, limit: number): Promise<Buffer> {
  const decompressor = DECOMPRESSORS.get(encoding.toLowerCase());
  if (decompressor === undefined) throw new Error('the reply has an unknown content encoding');
  try {
    return await decompressor(bytes, { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE')
      throw new TooLargeError(limit);
    throw new Error('the reply could not be decompressed');
  }
}

/** JSON, text or bytes. Its errors quote nothing of the reply. */
export function decodeBody(bytes: Buffer, contentType: string): unknown {
  if (bytes.length === 0) return undefined;
  const isJson = JSON_TYPE.test(contentType);
  try {
    if (isJson) return JSON.parse(utf8.decode(bytes));
    if (!TEXT_TYPE.test(contentType)) return bytes;
    return new TextDecoder(new MIMEType(contentType).params.get('charset') ?? 'utf-8').decode(
      bytes,
    );
  } catch {
    throw new Error(isJson ? 'the reply is not valid JSON' : 'the reply has an unknown charset');
  }
}
