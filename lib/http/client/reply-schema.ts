/* oxlint-disable typescript/no-explicit-any -- the function declares what it takes the body for */
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { errorClassOf, isThenable } from '../../engine/index.js';
import { RemoteCallError } from '../../errors.js';

/** Any Standard Schema, or a function that gives the value and throws if the body does not fit. */
export type ReplySchema = StandardSchemaV1 | ((body: any) => unknown);

/** These have a class's read-only prototype, yet work without `new`. */
const CONVERSIONS: readonly unknown[] = [String, Number, Boolean, BigInt];
const MAX_KEY_LENGTH = 40;

function isStandard(schema: unknown): schema is StandardSchemaV1 {
  return typeof (schema as StandardSchemaV1 | undefined)?.['~standard']?.validate === 'function';
}

/** A class, such as a DTO, is a function too, but cannot be called. */
export function isReplySchema(schema: unknown): boolean {
  if (isStandard(schema) || CONVERSIONS.includes(schema)) return true;
  return (
    typeof schema === 'function' &&
    Object.getOwnPropertyDescriptor(schema, 'prototype')?.writable !== false
  );
}

/** An issue's own message may quote the value, so only its path is used. */
function misfit(key: string, issues: readonly StandardSchemaV1.Issue[]): RemoteCallError {
  const steps = (issues[0]?.path ?? []).map((step) =>
    // The keys of a record come from the reply, and go into a log line.
    String(typeof step === 'object' ? step.key : step)
      .slice(0, MAX_KEY_LENGTH)
      .replaceAll(/\p{Cc}/gu, '?'),
  );
  const reason = `the reply does not fit @Returns at ${['body', ...steps].join('.')}`;
  return new RemoteCallError(key, { reason });
}

/** A function that calls a schema's `parse` throws an error with `issues`. */
function thrownBySchema(key: string, error: unknown): RemoteCallError {
  const issues = (error as { issues?: unknown } | undefined)?.issues;
  if (Array.isArray(issues)) return misfit(key, issues as StandardSchemaV1.Issue[]);
  const reason = `the reply does not fit @Returns, which threw ${errorClassOf(error)}`;
  return new RemoteCallError(key, { reason });
}

/** What the schema makes of a body, or a promise of that. A misfit is an error of command `key`. */
export function applySchema(schema: ReplySchema, body: unknown, key: string): unknown {
  const standard = isStandard(schema);
  const valueOf = (result: unknown): unknown => {
    if (!standard) return result;
    const outcome = result as StandardSchemaV1.Result<unknown>;
    if (outcome.issues) throw misfit(key, outcome.issues);
    return outcome.value;
  };
  let result: unknown;
  try {
    result = standard ? schema['~standard'].validate(body) : schema(body);
  } catch (error) {
    throw thrownBySchema(key, error);
  }
  return isThenable(result)
    ? result.then(valueOf, (error) => Promise.reject(thrownBySchema(key, error)))
    : valueOf(result);
}
