import type { Provider } from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { GraphqlResolvers } from './graphql-resolvers.js';
import { LastResortFilter } from './last-resort.filter.js';
import { MessageHandlers } from './message-handlers.js';
import { ResilienceInterceptor } from './resilience.interceptor.js';

export function inboundProviders(interceptor: boolean): Provider[] {
  if (!interceptor) return [];
  return [
    { provide: APP_INTERCEPTOR, useClass: ResilienceInterceptor },
    MessageHandlers,
    GraphqlResolvers,
    LastResortFilter,
  ];
}
