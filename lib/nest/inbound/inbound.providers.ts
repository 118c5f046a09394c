import type { Provider } from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { ResilienceInterceptor } from './resilience.interceptor.js';

export function inboundProviders(interceptor: boolean): Provider[] {
  return interceptor ? [{ provide: APP_INTERCEPTOR, useClass: ResilienceInterceptor }] : [];
}
