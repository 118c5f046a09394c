import { SetMetadata, type Type } from '@nestjs/common';
import * as v from 'valibot';
import { PRIORITIES, type PriorityName } from '../../../engine/index.js';
import { ResilienceConfigError } from '../../../errors.js';
import { oneOf } from '../../../options/schema-parts.js';

const PRIORITY = 'breakwater:priority';

/**
 * How much a handler's requests matter, or those of a whole class. The most important are shed last
 * and go first in bulkhead queues. Without it a request is `normal`.
 */
export function Priority(priority: PriorityName): MethodDecorator & ClassDecorator {
  const { issues } = v.safeParse(oneOf(...PRIORITIES), priority);
  if (issues) throw new ResilienceConfigError([`@Priority ${issues[0].message}`]);
  return SetMetadata(PRIORITY, priority);
}

export function declaredPriority(type: Type, handler: object): PriorityName | undefined {
  return (Reflect.getMetadata(PRIORITY, handler) ?? Reflect.getMetadata(PRIORITY, type)) as
    PriorityName | undefined;
}
