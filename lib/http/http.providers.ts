import type { Provider } from '@nestjs/common';
import { FetchFactory } from '../nest/fetch-factory.js';
import { MethodAdapter } from '../nest/methods/method-adapter.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { ServiceStubs } from '../services/service-stubs.js';
import { Agents } from './axios/agents.js';
import { HttpServiceHook } from './axios/http-service-hook.js';
import { ServiceRouter } from './axios/service-router.js';
import { ClientAdapter } from './client/client-adapter.js';
import { ProtectedFetchFactory } from './fetch/protected-fetch.js';
import { HeaderHooks } from './header-hooks.js';
import { Connections } from './transport/connections.js';
import { Providers } from './transport/providers.js';
import { Transports } from './transport/transports.js';

export const httpProviders: Provider[] = [
  HttpServiceHook,
  ServiceRouter,
  ServiceDirectory,
  ServiceStubs,
  Connections,
  Agents,
  Providers,
  Transports,
  { provide: FetchFactory, useClass: ProtectedFetchFactory },
  HeaderHooks,
  { provide: MethodAdapter, useClass: ClientAdapter },
];
