import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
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
  ) {}

  onModuleInit(): void {
    this.binder.finishBoot();
    this.mistakes.throwIfAny();
    this.registry.warnOfUnmatchedNames();
  }

  onApplicationShutdown(): void {
    this.registry.close();
  }
}
