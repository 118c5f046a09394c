import type { Ending } from '../../services/balanced-request.js';

const RESETS =
  /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|INFO|RES_CONTENT_LENGTH_MISMATCH)|ERR_HTTP2_(STREAM_(ERROR|CANCEL)|SESSION_ERROR|GOAWAY_SESSION)|ERR_STREAM_PREMATURE_CLOSE)$/;
/** Undici would not build the request as it was given. */
const UNSENDABLE = /^UND_ERR_(INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH)$/;

/** A reply that we gave up on. Its message quotes nothing of the reply, so it is safe to pass on. */
export class BadReplyError extends Error {}

export function tooLarge(limit: number): BadReplyError {
  return new BadReplyError(`the reply is larger than maxResponseSize (${limit} bytes)`);
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function isUnsendable(error: unknown): boolean {
  return UNSENDABLE.test(codeOf(error) ?? '');
}

/** What a network error says of the instance, whichever library met it. */
export function endingAfter(code: string | undefined, sent: boolean): Ending {
  if (code === 'UND_ERR_DESTROYED' || UNSENDABLE.test(code ?? '')) return 'withdrawn';
  if (!sent) return 'unsent';
  return RESETS.test(code ?? '') ? 'reset' : 'failed';
}
