import type { FlatOptions } from './flat-options.js';

export const NEEDS_REQUEST_SCOPE =
  'needs the request scope, so the module must have `context` and `interceptor` on';

/**
 * What is wrong with options that are each valid alone.
 * @param own Only what was said about this very command, not what it inherits.
 */
export function checkCombination(
  all: FlatOptions,
  own: FlatOptions,
  hasRequestScope: boolean,
): string[] {
  const found: string[] = [];
  const requires = (section: string, field: string, why: string = ''): void => {
    if (all[section] && !(`${section}.${field}` in all))
      found.push(`${section}.${field} is required${why}`);
  };
  requires('rateLimit', 'limit');
  requires('circuitBreaker.slowCall', 'duration');
  if (all['cache.scope'] !== 'request') {
    requires(
      'cache',
      'keyBy',
      ' for an app-wide cache, so that nothing is shared between users by accident',
    );
  } else if (all.cache && !hasRequestScope) {
    found.push(`cache.scope "request" ${NEEDS_REQUEST_SCOPE}`);
  }
  if (all.critical && all.partitionBy) {
    found.push(
      'critical cannot be used with partitionBy: one partition must not fail the health check',
    );
  }
  for (const option of ['retry', 'hedge']) {
    if (own[option] && all[option] && all.idempotent === false) {
      found.push(`${option} could send this write twice; set idempotent: true if that is safe`);
    }
  }
  return found;
}
