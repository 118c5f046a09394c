import type { Provider } from '@nestjs/common';
import { GracefulShutdown } from './graceful-shutdown.js';
import { ServiceLifecycle } from './service-lifecycle.js';

export const shutdownProviders: Provider[] = [ServiceLifecycle, GracefulShutdown];
