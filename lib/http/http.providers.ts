import type { Provider } from '@nestjs/common';
import { MethodAdapter } from '../nest/methods/method-adapter.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { HttpServiceHook } from './axios/http-service-hook.js';
import { ServiceRouter } from './axios/service-router.js';
import { ClientAdapter } from './client/client-adapter.js';
import { Connections } from './connections.js';
import { HeaderHooks } from './header-hooks.js';

export const httpProviders: Provider[] = [
  HttpServiceHook,
  ServiceRouter,
  ServiceDirectory,
  Connections,
  HeaderHooks,
  { provide: MethodAdapter, useClass: ClientAdapter },
];
