import { context, propagation } from '@opentelemetry/api';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { HeaderHooks } from '../http/header-hooks.js';
import type { ServiceDirectory } from '../services/service-directory.js';

const REQUEST_CREATED = 'undici:request:create';

interface RequestCreated {
  readonly request: { readonly origin: string | URL; readonly headers: unknown };
}

/**
 * OpenTelemetry's undici instrumentation appends trace headers to those that a request already has,
 * and a receiver discards a repeated `traceparent`. The appended ones name the nearer span.
 */
function keepLastTraceHeaders(headers: unknown[]): void {
  const indexOf = (field: string, from: number): number =>
    headers.findIndex((item, at) => at >= from && at % 2 === 0 && item === field);
  for (const field of propagation.fields()) {
    const first = indexOf(field, 0);
    if (first >= 0 && indexOf(field, first + 2) >= 0) headers.splice(first, 2);
  }
}

/** Makes requests to named services carry the trace on, and returns the function that stops it. */
export function propagate(hooks: HeaderHooks, services: ServiceDirectory): () => void {
  hooks.add((headers) => propagation.inject(context.active(), headers));

  // The channel announces every request in the process.
  const onCreated = (message: unknown): void => {
    const { origin, headers } = (message as RequestCreated).request;
    const isOurs = services.all.some(({ balancer }) =>
      balancer.instances.some(({ address }) => address.origin === origin),
    );
    if (isOurs && Array.isArray(headers)) keepLastTraceHeaders(headers);
  };
  subscribe(REQUEST_CREATED, onCreated);
  return () => void unsubscribe(REQUEST_CREATED, onCreated);
}
