import { Injectable, NotFoundException } from '@nestjs/common';
import { currentCall, Resilient, type ResilienceService } from 'nestjs-breakwater';
import type { ManualClock } from 'nestjs-breakwater/testing';
import { AsyncLocalStorage } from 'node:async_hooks';
import { defer, finalize, from, Observable } from 'rxjs';
import type { CallSpec, Key } from './scenarios.js';

/** Commands `a` and `b` share a bulkhead. */
export const GROUPS = { a: 'shared', b: 'shared', c: 'alone' };

export interface Call extends CallSpec {
  parent: Call | undefined;
  controller: AbortController;
  /** The attempts whose Observable has been torn down. */
  unsubscribed: Set<number>;
  answers: number;
  fallbacks: number;
  body(): Promise<unknown>;
  fallback(error: unknown): unknown;
}

export interface Dependency {
  promise(call: Call): Promise<unknown>;
  observable(call: Call): Observable<unknown>;
}

export function dependency(key: Key) {
  const options = { key, group: GROUPS[key], fallback: 'recover' } as const;
  @Injectable()
  class Methods implements Dependency {
    @Resilient(options)
    promise(call: Call): Promise<unknown> {
      return call.body();
    }

    @Resilient({ ...options, returns: 'observable' })
    observable(call: Call): Observable<unknown> {
      return defer(() => {
        const { attempt } = currentCall()!;
        return from(call.body()).pipe(finalize(() => call.unsubscribed.add(attempt)));
      });
    }

    recover(call: Call, error: unknown) {
      return call.fallback(error) as never;
    }
  }
  return { provide: key, useClass: Methods };
}

/** Makes calls, plays their dependencies, and notes what must never happen. */
export class World {
  readonly calls: Call[] = [];
  readonly faults: string[] = [];
  /** Called as each body starts. */
  onBody: (call: Call) => void = () => {};
  readonly running = new Set<{ call: Call; attempt: number }>();
  private readonly context = new AsyncLocalStorage<Call>();

  constructor(
    private readonly resilience: ResilienceService,
    private readonly clock: ManualClock,
    private readonly find: (key: Key) => Dependency,
  ) {}

  start(spec: CallSpec, parent?: Call) {
    const call: Call = {
      ...spec,
      parent,
      controller: new AbortController(),
      unsubscribed: new Set(),
      answers: 0,
      fallbacks: 0,
      body: () => this.body(call),
      fallback: (error) => this.fallback(call, error),
    };
    this.calls.push(call);
    const answer = this.context.run(call, () => this.send(call));
    return answer.then(
      (value) => {
        if (call.kind !== 'observable') call.answers++;
        if (value !== 'fallback' && value !== `${call.key} ${call.tenant}`)
          this.faults.push(`${call.key} ${call.tenant} was answered with ${String(value)}`);
        return value;
      },
      (error: unknown) => {
        if (call.kind !== 'observable') call.answers++;
        if (error instanceof TypeError) this.faults.push(error.stack!);
        throw error;
      },
    );
  }

  /** Each live AsyncLocalStorage slows every promise in the process. */
  end() {
    this.context.disable();
  }

  private send(call: Call): Promise<unknown> {
    const { key, tenant, timeout, controller } = call;
    if (call.kind === 'promise') return this.find(key).promise(call);
    if (call.kind === 'observable') return this.subscribe(call);
    return this.resilience.run(
      {
        key,
        timeout,
        signal: controller.signal,
        fallback: (error) => call.fallback(error),
        cache: { keyBy: () => tenant },
        partitionBy: () => tenant,
      },
      () => call.body(),
    );
  }

  private subscribe(call: Call) {
    return new Promise((resolve, reject) => {
      const subscription = this.find(call.key)
        .observable(call)
        .subscribe({
          next: (value) => (call.answers++, resolve(value)),
          error: (error) => (call.answers++, reject(error)),
        });
      call.controller.signal.onabort = () => {
        call.answers ||= 1;
        subscription.unsubscribe();
        reject(call.controller.signal.reason);
      };
    });
  }

  private async body(call: Call) {
    const { signal, attempt } = currentCall()!;
    const { takes, ends, heedsAbort } = call.attempts[(attempt - 1) % call.attempts.length]!;
    const entry = { call, attempt };
    this.checkContext(call, 'body');
    if (signal.aborted) this.faults.push('a body started after its abort');
    this.running.add(entry);
    this.onBody(call);
    try {
      await Promise.all(call.nested.map((spec) => this.start(spec, call)));
      if (takes > 0) await this.clock.sleep(takes, heedsAbort ? signal : undefined);
    } finally {
      this.running.delete(entry);
    }
    if (ends === 'value') return `${call.key} ${call.tenant}`;
    throw ends === 'failure' ? new Error('down') : new NotFoundException();
  }

  private fallback(call: Call, error: unknown) {
    this.checkContext(call, 'fallback');
    if (++call.fallbacks > 1) this.faults.push('a fallback ran twice');
    if (error instanceof NotFoundException) this.faults.push('a 404 got a fallback');
    if (!call.hasFallback) throw error;
    return 'fallback';
  }

  private checkContext(call: Call, what: string) {
    if (this.context.getStore() !== call) this.faults.push(`a ${what} ran in another's context`);
  }
}
