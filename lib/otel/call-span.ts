import { context, SpanStatusCode, trace, type Span, type Tracer } from '@opentelemetry/api';
import type { CallTrace, OutcomeName } from '../engine/index.js';

const FAULTS: readonly OutcomeName[] = ['failure', 'timeout', 'shortCircuited', 'rejected'];

/** One call's span, from the start to the caller's answer, so that it covers the fallback. */
export class CallSpan implements CallTrace {
  private readonly span: Span;
  private attempts: number = 0;

  constructor(tracer: Tracer, key: string, group: string) {
    const attributes = { 'resilience.command': key, 'resilience.group': group };
    this.span = tracer.startSpan(key, { attributes });
  }

  run(start: () => void): void {
    context.with(trace.setSpan(context.active(), this.span), start);
  }

  attempt(number: number): void {
    this.attempts = number;
    this.span.addEvent('attempt', { 'resilience.attempt': number });
  }

  /** The error's class and never its message, which may quote arguments. */
  verdict(outcome: OutcomeName, errorClass: string | undefined): void {
    this.span.setAttributes({
      'resilience.outcome': outcome,
      'resilience.attempts': this.attempts,
    });
    if (!FAULTS.includes(outcome)) return;
    this.span.setAttributes({ 'error.type': errorClass }).setStatus({ code: SpanStatusCode.ERROR });
  }

  end(failed: boolean, byFallback: boolean): void {
    if (byFallback) this.span.setAttribute('resilience.fallback', failed ? 'failure' : 'success');
    this.span.end();
  }
}
