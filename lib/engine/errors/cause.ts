import { RemoteCallError, ResilienceError } from '../../errors.js';
import { answeredStatusOf } from './classify.js';
import { realErrorOf } from './mapped-errors.js';

/** Only what looks like a code: other text may quote a caller's data. */
const CODE = /^[A-Z\d][A-Z\d_]{0,39}$/;
/** `fetch` and the ORMs wrap the error that has the code. */
const MAX_WRAPPERS = 3;

interface CodedError {
  readonly code?: unknown;
  readonly cause?: unknown;
}

function codeOf(error: CodedError | undefined, wrappers: number = 0): string | undefined {
  if (typeof error !== 'object' || error === null || wrappers > MAX_WRAPPERS) return undefined;
  const code = error instanceof RemoteCallError ? (error.reason ?? error.code) : error.code;
  if (typeof code === 'string' && CODE.test(code)) return code;
  return error instanceof ResilienceError
    ? error.code
    : codeOf(error.cause as CodedError | undefined, wrappers + 1);
}

/** Why a call failed, in one word: the status of a dependency's reply, or a code such as `ECONNREFUSED`. */
export function causeOf(error: unknown): string | undefined {
  const status = answeredStatusOf(error);
  return status === undefined ? codeOf(realErrorOf(error) as CodedError) : String(status);
}
