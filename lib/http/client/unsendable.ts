import { BadRequestException } from '@nestjs/common';
import { standIn } from '../../engine/index.js';

const CALLERS_FAULT = new BadRequestException();

/**
 * A mistake of the programmer's, which Nest logs and answers with a 500. It says nothing about the
 * service, so it is judged like a 4xx: no circuit counts it, and no fallback hides it.
 */
export function unsendable(why: string): Error {
  const error = new TypeError(`The request was not sent: ${why}`);
  standIn(error, CALLERS_FAULT);
  return error;
}

/** A path value usually comes from our own caller, who gets a 400 that names nothing internal. */
export function badPathValue(why: string): Error {
  return Object.assign(new BadRequestException(), { message: `The request was not sent: ${why}` });
}
