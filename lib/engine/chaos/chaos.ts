import type { ChaosSettings } from '../settings.js';

/** The failure that the `chaos` option injects. */
export class ChaosError extends Error {
  override readonly name = 'ChaosError';

  constructor(key: string) {
    super(`${key} failed on purpose: chaos is on`);
  }
}

export function injectsFailure({ failureRate }: ChaosSettings, random: number): boolean {
  return random * 100 < failureRate;
}
