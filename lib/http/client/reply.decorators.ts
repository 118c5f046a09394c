import { SetMetadata } from '@nestjs/common';
import type { Method } from '../../nest/methods/runtime-slot.js';
import { isReplySchema, type ReplySchema } from './reply-schema.js';
import type { Complain } from './route.js';

/** The metadata key of each decorator, by its name. */
const KEYS = {
  '@FullResponse': Symbol('nestjs-breakwater full response'),
  '@Returns': Symbol('nestjs-breakwater reply schema'),
  '@Streamed': Symbol('nestjs-breakwater streamed'),
};

/** What a client's method makes of a 2xx reply. */
export interface ReplyShape {
  readonly isFull: boolean;
  readonly isStreamed: boolean;
  readonly schema: ReplySchema | undefined;
}

/** The method gives `{ status, headers, body }` in place of the body alone. */
export function FullResponse(): MethodDecorator {
  return SetMetadata(KEYS['@FullResponse'], true);
}

/** The method gives what the schema makes of the body. A body that does not fit is a failure. */
export function Returns(schema: ReplySchema): MethodDecorator {
  return SetMetadata(KEYS['@Returns'], { schema });
}

/** The method resolves at the reply's headers, and its body is a `Readable`. */
export function Streamed(): MethodDecorator {
  return SetMetadata(KEYS['@Streamed'], true);
}

/** The names of those of these decorators that a method carries. */
export function replyDecoratorsOn(method: Method): string[] {
  return Object.entries(KEYS)
    .filter(([, key]) => Reflect.hasMetadata(key, method))
    .map(([name]) => name);
}

export function readReplyShape(method: Method, complain: Complain): ReplyShape {
  const returns = Reflect.getMetadata(KEYS['@Returns'], method) as
    { schema: ReplySchema } | undefined;
  const isStreamed = Reflect.hasMetadata(KEYS['@Streamed'], method);
  if (returns && !isReplySchema(returns.schema))
    complain('@Returns takes a Standard Schema, such as one from zod or valibot, or a function');
  if (returns && isStreamed) complain('@Returns cannot check a reply that is @Streamed');
  return {
    isFull: Reflect.hasMetadata(KEYS['@FullResponse'], method),
    isStreamed,
    schema: returns?.schema,
  };
}
