import { context, propagation } from '@opentelemetry/api';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { HeaderHooks } from '../http/header-hooks.js';

const REQUEST_CREATED = 'undici:request:create';

/**
 * OpenTelemetry's undici instrumentation appends trace headers to those that a request already has,
 * and a receiver discards a repeated `traceparent`. The appended ones name the nearer span.
 */
function keepLastTraceHeaders(message: unknown): void {
  const { headers } = (message as { request: { headers: unknown } }).request;
  if (!Array.isArray(headers)) return;
  const indexOf = (field: string, from: number): number =>
    headers.findIndex((item, at) => at >= from && at % 2 === 0 && item === field);
  for (const field of propagation.fields()) {
    const first = indexOf(field, 0);
    if (first >= 0 && indexOf(field, first + 2) >= 0) headers.splice(first, 2);
  }
}

/** Makes requests to named services carry the trace on, and returns the function that stops it. */
export function propagate(hooks: HeaderHooks): () => void {
  hooks.add((headers) => propagation.inject(context.active(), headers));
  subscribe(REQUEST_CREATED, keepLastTraceHeaders);
  return () => void unsubscribe(REQUEST_CREATED, keepLastTraceHeaders);
}
