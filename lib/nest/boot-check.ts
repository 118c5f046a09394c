import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { CommandRegistry } from '../commands/command-registry.js';
import { Mistakes } from '../options/mistakes.js';
import { MethodBinder } from './methods/method-binder.js';

/** Stops the boot with every mistake that the providers noted while they were constructed. */
@Injectable()
export class BootCheck implements OnModuleInit, OnApplicationShutdown {
  private readonly lateChecks: (() => void)[] = [];

  constructor(
    private readonly binder: MethodBinder,
    private readonly registry: CommandRegistry,
    private readonly mistakes: Mistakes,
    modules: ModulesContainer,
  ) {
    const imports = [...modules.values()].filter((module) => module.hasProvider(BootCheck)).length;
    if (imports > 1) {
      mistakes.add(
        'ResilienceModule',
        `it is set up ${imports} times, which would split its circuits; it is global, so call forRoot once`,
      );
    }
  }

  /** Adds a check that needs every provider to exist. */
  include(check: () => void): void {
    this.lateChecks.push(check);
  }

  onModuleInit(): void {
    this.binder.finishBoot();
    for (const check of this.lateChecks) check();
    this.mistakes.throwIfAny();
    this.registry.warnOfUnmatchedNames();
  }

  onApplicationShutdown(): void {
    this.registry.close();
  }
}
