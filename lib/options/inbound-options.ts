import type * as v from 'valibot';
import { flag, orOff, section } from './schema-parts.js';

export interface InboundOptions {
  /** Honours a caller's `x-request-timeout`, in milliseconds. Default: false. */
  deadline?: boolean;
  /** Ends the wait for protected work when the caller hangs up. Default: false. */
  cancelOnDisconnect?: boolean;
}

/** The `inbound` option, with its defaults filled in. */
export interface InboundSettings {
  readonly deadline: boolean;
  readonly cancelOnDisconnect: boolean;
}

export const inboundSchema = orOff(section({ deadline: flag, cancelOnDisconnect: flag }));

export function resolveInbound(
  parsed: v.InferOutput<typeof inboundSchema> | undefined,
): InboundSettings {
  const { deadline = false, cancelOnDisconnect = false } = parsed || {};
  return { deadline, cancelOnDisconnect };
}
