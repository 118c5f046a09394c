import type { Provider } from '@nestjs/common';
import { BatchBinder } from './batch-binder.js';

export const batchingProviders: Provider[] = [BatchBinder];
