import type { Provider } from '@nestjs/common';
import { BootCheck } from '../boot-check.js';
import { BatchBinder } from './batch-binder.js';

export const batchingProviders: Provider[] = [
  BatchBinder,
  // The binder cannot wait for `BootCheck` itself: by then, providers may be making their first calls.
  {
    provide: Symbol('@Batched boot check'),
    inject: [BatchBinder, BootCheck],
    useFactory: (binder: BatchBinder, bootCheck: BootCheck) =>
      bootCheck.include(() => binder.checkAll()),
  },
];
