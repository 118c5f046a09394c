import type { BeforeApplicationShutdown } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';

// What the application's own Terminus holds, found without importing the package.

const OPTIONS = 'TERMINUS:MODULE_OPTIONS';
/** Terminus 11.0 provides the period by itself, and no options. */
const PERIOD = 'TERMINUS_GRACEFUL_SHUTDOWN_TIMEOUT';

function providersOf(modules: ModulesContainer): { name: unknown; instance: unknown }[] {
  return [...modules.values()]
    .filter((module) => module.name === 'TerminusModule' || module.hasProvider(OPTIONS))
    .flatMap((module) => [...module.providers.values()]);
}

/** Terminus 11 has no degraded status, and drops an entry that claims one. */
export function dropsDegraded(modules: ModulesContainer): boolean {
  const providers = providersOf(modules);
  const indicators = providers.find(({ name }) => name === 'HealthIndicatorService')?.instance as
    { check(key: string): object } | undefined;
  return providers.length > 0 && !('degraded' in (indicators?.check('probe') ?? {}));
}

/** The milliseconds for which Terminus keeps the application serving after this signal. */
export function gracePeriod(modules: ModulesContainer, signal: string | undefined): number {
  if (signal !== 'SIGTERM') return 0;
  const periods = providersOf(modules).map(({ name, instance }) => {
    if (name === PERIOD) return instance as number;
    const options = name === OPTIONS ? (instance as { gracefulShutdownTimeoutMs?: number }) : {};
    return options?.gracefulShutdownTimeoutMs ?? 0;
  });
  return Math.max(0, ...periods);
}

/**
 * Runs Terminus's shutdown hooks now, and not again later. They turn every health check to 503,
 * and wait out `gracefulShutdownTimeoutMs`.
 */
export async function shutDownTerminus(
  modules: ModulesContainer,
  signal: string | undefined,
): Promise<void> {
  const running = providersOf(modules).map(async ({ instance }) => {
    const provider = instance as Partial<BeforeApplicationShutdown> | undefined;
    if (typeof provider?.beforeApplicationShutdown !== 'function') return;
    const done: unknown = provider.beforeApplicationShutdown(signal);
    provider.beforeApplicationShutdown = (): unknown => done;
    await done;
  });
  // Nest gets any failure when it calls the hook.
  await Promise.allSettled(running);
}
