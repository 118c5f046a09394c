import { BadRequestException } from '@nestjs/common';

/** Arguments that cannot be sent are the caller's fault. Only the message says which one it was. */
export function unsendable(why: string): Error {
  return Object.assign(new BadRequestException(), { message: `The request was not sent: ${why}` });
}

/** A single value of a path, a query or a form, percent-encoded. */
export function encodeValue(value: unknown, what: string): string {
  const isObject = typeof value === 'object' && value !== null;
  if (isObject && (Array.isArray(value) || !hasOwnText(value)))
    throw unsendable(`${what} is an object`);
  try {
    return encodeURIComponent(value instanceof Date ? value.toISOString() : String(value));
  } catch {
    throw unsendable(`${what} is not valid text or a valid date`);
  }
}

/** As ids and decimals do. */
function hasOwnText(value: object): boolean {
  return typeof value.toString === 'function' && value.toString !== Object.prototype.toString;
}

/** As in a query: a list repeats its name, and a missing value is left out. */
export function encodePairs(values: object): string {
  const pairs: string[] = [];
  for (const [name, value] of Object.entries(values)) {
    for (const item of Array.isArray(value) ? (value as unknown[]) : [value]) {
      if (item === undefined || item === null) continue;
      pairs.push(`${encodeValue(name, 'a name')}=${encodeValue(item, 'a query or form value')}`);
    }
  }
  return pairs.join('&');
}
