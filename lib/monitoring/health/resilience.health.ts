import { Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { Command } from '../../engine/index.js';
import { dropsDegraded } from '../../internals/terminus-modules.js';
import { GracefulShutdown } from '../../shutdown/graceful-shutdown.js';
import { partitionStates } from '../partition-states.js';

/** @ts-ignore Terminus is optional, and only this form of comment reaches the type declarations. */
type Result<Key extends string> = import('@nestjs/terminus').HealthIndicatorResult<Key>;

function failsReadiness({ state, forced, plan }: Command): boolean {
  const { critical, circuitBreaker } = plan.options;
  const refuses = circuitBreaker !== false && !circuitBreaker.observeOnly;
  return critical && refuses && state === 'open' && forced === undefined;
}

/** Reports the circuits to Terminus. Only an open `critical` one, or a shutdown, reads as down. */
@Injectable()
export class ResilienceHealthIndicator {
  constructor(
    private readonly registry: CommandRegistry,
    private readonly modules: ModulesContainer,
    private readonly shutdown: GracefulShutdown,
  ) {}

  check<const Key extends string = 'resilience'>(key: Key = 'resilience' as Key): Result<Key> {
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

    const isDown = this.shutdown.hasBegun || commands.some(failsReadiness);
    const isDegraded = open.length + halfOpen.length > 0 && !dropsDegraded(this.modules);
    const status = isDown ? 'down' : isDegraded ? 'degraded' : 'up';
    return { [key]: { ...details, status } } as unknown as Result<Key>;
  }
}
