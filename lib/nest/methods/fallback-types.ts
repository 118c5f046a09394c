/* oxlint-disable typescript/no-explicit-any -- these types must accept every signature */
import type { Observable } from 'rxjs';

export type AnyMethod = (...args: any[]) => any;

/** What a class's default fallback is told besides the error. */
export interface FailedCallInfo {
  readonly key: string;
  readonly args: readonly unknown[];
}

export type DefaultFallbackFunction = (error: any, call: FailedCallInfo) => unknown;

/** A check gives `unknown` when it passes. Otherwise the compiler shows this sentence. */
type Wrong<Sentence extends string> = Record<Sentence, never>;

/** Unlike `keyof`, this sees private and protected members. */
type Member<T, Name extends string> = (T & Record<string, unknown>)[Name];

type ValueOf<Result> = Result extends Observable<infer Value> ? Value : Awaited<Result>;
type AnswerLike<Value> = Value | PromiseLike<Value> | Observable<Value>;

type Fits<Given, Wanted, Sentence extends string> = [Given] extends [Wanted]
  ? unknown
  : Wrong<Sentence>;

type CheckReference<T, Reference, Wanted, Sentence extends string> = Reference extends string
  ? string extends Reference
    ? unknown
    : unknown extends Member<T, Reference>
      ? Wrong<`This class has no method named ${Reference}`>
      : Fits<Member<T, Reference>, Wanted, Sentence>
  : Reference extends AnyMethod
    ? Fits<Reference, Wanted, Sentence>
    : unknown;

export type CheckMethod<T, M extends AnyMethod, Fallback> = Fits<
  ReturnType<M>,
  PromiseLike<unknown> | Observable<unknown>,
  'A @Resilient method must return a Promise or an Observable'
> &
  CheckReference<
    T,
    Fallback,
    (...args: [...Parameters<M>, any]) => AnswerLike<ValueOf<ReturnType<M>>>,
    "The fallback must take the method's arguments, then the error, and give the same type"
  >;

export type CheckDefaultFallback<T, Fallback> = CheckReference<
  T,
  Fallback,
  DefaultFallbackFunction,
  'The default fallback must take (error, { key, args })'
>;
