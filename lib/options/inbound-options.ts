import type { IncomingMessage } from 'node:http';
import type * as v from 'valibot';
import type { PriorityName } from '../engine/index.js';
import {
  callback,
  duration,
  flag,
  orOff,
  section,
  switchable,
  type Duration,
} from './schema-parts.js';

type PriorityOf = (request: IncomingMessage) => PriorityName | undefined;

export interface ShedOptions {
  /** The longest that a request waits to begin. Default: 500 ms. */
  maxWait?: Duration;
  /** Gets Node's request before any middleware, and outranks `@Priority` unless it gives nothing. */
  priorityOf?: PriorityOf;
  /** Believes a caller's `x-request-priority`, which then outranks `@Priority`. Default: false. */
  trustHeader?: boolean;
}

export interface InboundOptions {
  /** Honours a caller's `x-request-timeout`, in milliseconds. Default: false. */
  deadline?: boolean;
  /** Ends the wait for protected work when the caller hangs up. Default: false. */
  cancelOnDisconnect?: boolean;
  /** Refuses the least important HTTP requests when the process cannot keep up. Default: false. */
  shed?: boolean | ShedOptions;
}

export interface ShedSettings {
  readonly maxWait: number;
  readonly priorityOf: PriorityOf | undefined;
  readonly trustHeader: boolean;
}

/** The `inbound` option, with its defaults filled in. */
export interface InboundSettings {
  readonly deadline: boolean;
  readonly cancelOnDisconnect: boolean;
  readonly shed: ShedSettings | undefined;
}

const shedSchema = switchable(
  section({ maxWait: duration, priorityOf: callback<PriorityOf>(), trustHeader: flag }),
);

export const inboundSchema = orOff(
  section({ deadline: flag, cancelOnDisconnect: flag, shed: shedSchema }),
);

export function resolveInbound(
  parsed: v.InferOutput<typeof inboundSchema> | undefined,
): InboundSettings {
  const { deadline = false, cancelOnDisconnect = false, shed } = parsed || {};
  const { maxWait = 500, priorityOf, trustHeader = false } = shed || {};
  return {
    deadline,
    cancelOnDisconnect,
    shed: shed ? { maxWait, priorityOf, trustHeader } : undefined,
  };
}
