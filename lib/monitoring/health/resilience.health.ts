import { Injectable } from '@nestjs/common';
import { HealthIndicatorService, type HealthIndicatorResult } from '@nestjs/terminus';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { Command } from '../../engine/index.js';
import { partitionStates } from '../partition-states.js';

function failsReadiness({ state, forced, plan }: Command): boolean {
  const { critical, circuitBreaker } = plan.options;
  const refuses = circuitBreaker !== false && !circuitBreaker.observeOnly;
  return critical && refuses && state === 'open' && forced === undefined;
}

/** Reports the circuits to Terminus. Only an open `critical` one reads as down. */
@Injectable()
export class ResilienceHealthIndicator {
  constructor(
    private readonly registry: CommandRegistry,
    private readonly indicators: HealthIndicatorService,
  ) {}

  check<const Key extends string = 'resilience'>(
    key: Key = 'resilience' as Key,
  ): HealthIndicatorResult<Key> {
    const commands = this.registry.all().map(({ command }) => command);
    const open: string[] = [];
    const halfOpen: string[] = [];
    const troubled: [string, object][] = [];
    for (const command of commands) {
      const partitions = partitionStates(command);
      if (command.state === 'open' || partitions?.open) open.push(command.key);
      if (command.state === 'half-open' || partitions?.halfOpen) halfOpen.push(command.key);
      if (partitions?.open || partitions?.halfOpen) troubled.push([command.key, partitions]);
    }
    const details = {
      open,
      halfOpen,
      ...(troubled.length > 0 && { partitions: Object.fromEntries(troubled) }),
    };

    const indicator = this.indicators.check(key);
    if (commands.some(failsReadiness)) return indicator.down(details);
    // Terminus 11 has no degraded status, and drops an entry that claims one.
    const degraded = open.length + halfOpen.length > 0 && 'degraded' in indicator;
    return degraded ? indicator.degraded(details) : indicator.up(details);
  }
}
