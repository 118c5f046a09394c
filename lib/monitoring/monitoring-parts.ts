import type { ModuleMetadata } from '@nestjs/common';
import type { Mistakes } from '../options/mistakes.js';

export function monitoringParts(_endpoints: unknown, _mistakes: Mistakes): ModuleMetadata {
  return {};
}
