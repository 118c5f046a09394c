import type { Provider } from '@nestjs/common';
import { ServiceLifecycle } from './service-lifecycle.js';

export const shutdownProviders: Provider[] = [ServiceLifecycle];
