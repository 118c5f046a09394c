import { startContext } from '../support/app.js';

/** How a command with default options counts this work. */
export async function outcomeOf(work: () => unknown) {
  const { resilience } = await startContext();
  await Promise.allSettled([resilience.run({ key: 'db' }, work)]);
  const { counts } = resilience.command('db').stats();
  return (['success', 'ignored', 'failure'] as const).find((outcome) => counts[outcome] > 0);
}
