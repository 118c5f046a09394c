import type { CommandRegistry } from '../../commands/command-registry.js';

/** Hands each command's recorder the seconds that its calls took, if their body started. */
export function recordDurations(
  registry: CommandRegistry,
  recorderFor: (key: string) => (seconds: number) => void,
): void {
  registry.forEachCommand(({ command }) => {
    const record = recorderFor(command.key);
    command.stats.taps.push((_outcome, total, ran) => {
      if (!Number.isNaN(ran)) record(total / 1000);
    });
  });
}
