import type { Provider } from '@nestjs/common';

export const fleetProviders: Provider[] = [];
