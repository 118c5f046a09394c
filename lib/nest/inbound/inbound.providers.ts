import type { Provider } from '@nestjs/common';
import { APP_INTERCEPTOR, ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { GraphqlResolvers } from './graphql-resolvers.js';
import { HttpEntry } from './http-entry.js';
import { InboundLoad } from './inbound-load.js';
import { LastResortFilter } from './last-resort.filter.js';
import { MessageHandlers } from './message-handlers.js';
import { RequestPriorities } from './priority/request-priorities.js';
import { ResilienceInterceptor } from './resilience.interceptor.js';

export function inboundProviders(interceptor: boolean): Provider[] {
  const entry = [InboundLoad, RequestPriorities, HttpEntry];
  if (!interceptor) return entry;
  return [
    { provide: APP_INTERCEPTOR, useClass: ResilienceInterceptor },
    ...entry,
    MessageHandlers,
    GraphqlResolvers,
    {
      provide: LastResortFilter,
      inject: [ApplicationConfig, HttpAdapterHost],
      // Nest tries the last filter first, and adds the application's own after this.
      useFactory: (config: ApplicationConfig, adapters: HttpAdapterHost) => {
        const filter = new LastResortFilter(adapters);
        config.addGlobalFilter(filter);
        return filter;
      },
    },
  ];
}
