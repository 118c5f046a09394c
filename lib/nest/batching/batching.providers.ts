import type { Provider } from '@nestjs/common';

export const batchingProviders: Provider[] = [];
