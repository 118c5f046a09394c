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
/** A charset is no sign of text: Java servers add one to PDFs and images too. */
const TEXT_TYPE =
  /^text\/|^[^;]*[/+](x-)?(xml|yaml|javascript|ndjson|graphql|www-form-urlencoded)\s*(;|$)/i;
const OTHER_CHARSET = /charset=(?!"?utf-?8)/i;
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

function decodeText(bytes: Buffer, contentType: string): string {
  if (!OTHER_CHARSET.test(contentType)) return utf8.decode(bytes);
  try {
    const charset = new MIMEType(contentType).params.get('charset') ?? 'utf-8';
    return new TextDecoder(charset).decode(bytes);
  } catch {
    throw new Error('the reply has an unknown charset');
  }
}

/** JSON, text or bytes. Its errors quote nothing of the reply. */
export function decodeBody(bytes: Buffer, contentType: string): unknown {
  if (bytes.length === 0) return undefined;
  if (!JSON_TYPE.test(contentType))
    return TEXT_TYPE.test(contentType) ? decodeText(bytes, contentType) : bytes;
  const text = decodeText(bytes, contentType);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('the reply is not valid JSON');
  }
}
