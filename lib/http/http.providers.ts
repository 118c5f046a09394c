import type { Provider } from '@nestjs/common';
import { MethodAdapter } from '../nest/methods/method-adapter.js';

export const httpProviders: Provider[] = [
  { provide: MethodAdapter, useValue: { adapt: () => undefined } },
];
