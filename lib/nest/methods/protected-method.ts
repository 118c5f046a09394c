import { throwError } from 'rxjs';
import { callAsPromise, type Command, type Operation } from '../../engine/index.js';
import type { ReturnKind } from '../../options/command-options.js';
import { asPromise } from '../observables/as-promise.js';
import { callAsObservable, streaming } from '../observables/call-as-observable.js';
import { callOfUnknownKind, type UnknownMethod } from '../observables/call-of-unknown-kind.js';
import { Hybrid } from '../observables/hybrid.js';
import type { AnswerKind } from './method-adapter.js';
import type { Binding } from './runtime-slot.js';

/** Sends a method's calls into the engine, and answers in the kind that the method returns. */
export class ProtectedMethod implements Binding, UnknownMethod {
  private readonly promising: Operation;
  private streaming: Operation | undefined = undefined;

  constructor(
    readonly command: Command,
    readonly operation: Operation,
    private kind: AnswerKind | undefined,
  ) {
    const { fallback } = operation;
    this.promising = operation.with({
      fallback:
        fallback &&
        ((receiver, args, error, call) => asPromise(fallback(receiver, args, error, call))),
    });
  }

  call(receiver: object, args: unknown[]): unknown {
    const { command, kind } = this;
    if (kind === 'promise') return callAsPromise(command, this.promising, receiver, args);
    if (kind === undefined) return callOfUnknownKind(this, receiver, args);
    const calls = callAsObservable(
      command,
      (this.streaming ??= streaming(this.operation)),
      receiver,
      args,
    );
    return kind === 'observable' ? calls : new Hybrid(calls);
  }

  /** Gives an error in the kind that the method returns, without making a call. */
  fail(error: unknown): unknown {
    if (this.kind === 'promise') return Promise.reject(error);
    const failing = throwError(() => error);
    return this.kind === 'observable' ? failing : new Hybrid(failing);
  }

  learn(kind: ReturnKind): void {
    this.kind ??= kind;
  }
}
