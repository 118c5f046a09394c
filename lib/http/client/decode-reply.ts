import { MIMEType } from 'node:util';
import type { ClientResponse } from '../../services/transport-options.js';
import { parseJson } from './json.js';

/**
 * Spring MVC labels a `String` or a `byte[]` with the best type in `Accept`, whatever it holds, so
 * no concrete type may be the best. A server that offers several still picks JSON.
 */
export const ACCEPT = '*/*, application/json;q=0.9, text/*;q=0.8, application/xml;q=0.8';

export const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
/** A charset is no sign of text: Java servers add one to PDFs and images too. */
const TEXT_TYPE =
  /^text\/|^[^;]*[/+](x-)?(xml|yaml|javascript|ndjson|graphql|www-form-urlencoded)\s*(;|$)/i;
const OTHER_CHARSET = /charset=(?!"?utf-?8)/i;
const utf8 = new TextDecoder();

function decodeText(bytes: Buffer, contentType: string): string {
  if (!OTHER_CHARSET.test(contentType)) return utf8.decode(bytes);
  try {
    const charset = new MIMEType(contentType).params.get('charset') ?? 'utf-8';
    return new TextDecoder(charset).decode(bytes);
  } catch {
    throw new Error('the reply has an unknown charset');
  }
}

/** JSON, text or bytes, as the content type says. Its errors quote nothing of the reply. */
export function decodeBody(bytes: Buffer, headers: ClientResponse['headers']): unknown {
  if (bytes.length === 0) return undefined;
  const contentType = String(headers['content-type']);
  if (!JSON_TYPE.test(contentType))
    return TEXT_TYPE.test(contentType) ? decodeText(bytes, contentType) : bytes;
  const text = decodeText(bytes, contentType);
  try {
    return parseJson(text);
  } catch {
    throw new Error('the reply is not valid JSON');
  }
}
