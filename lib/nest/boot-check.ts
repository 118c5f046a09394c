import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { CommandRegistry } from '../commands/command-registry.js';
import { Mistakes } from '../options/mistakes.js';
import { MethodBinder } from './methods/method-binder.js';

/** Stops the boot with every mistake that the providers noted while they were constructed. */
@Injectable()
export class BootCheck implements OnModuleInit, OnApplicationShutdown {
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

  onModuleInit(): void {
    this.binder.finishBoot();
    this.mistakes.throwIfAny();
    this.registry.warnOfUnmatchedNames();
  }

  onApplicationShutdown(): void {
    this.registry.close();
  }
}
