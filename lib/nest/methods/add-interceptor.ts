import type { NestInterceptor, Type } from '@nestjs/common';
import { INTERCEPTORS_METADATA } from '@nestjs/common/constants.js';

/**
 * Like `@UseInterceptors`, but at most once. The handler's metadata outlives the application, so
 * the interceptor must be stateless. Nest reads it after it has constructed the providers.
 */
export function addInterceptor(
  handler: object,
  interceptor: NestInterceptor | Type<NestInterceptor>,
  place: 'outermost' | 'innermost',
): void {
  const present =
    (Reflect.getMetadata(INTERCEPTORS_METADATA, handler) as unknown[] | undefined) ?? [];
  if (present.includes(interceptor)) return;
  const all = place === 'outermost' ? [interceptor, ...present] : [...present, interceptor];
  Reflect.defineMetadata(INTERCEPTORS_METADATA, all, handler);
}
