import { Controller, Get } from '@nestjs/common';
import { currentCall, ResilienceService, Resilient } from 'nestjs-breakwater';
import { greet, LATE_GREETING } from './greet.js';
import { HelloCommand } from './hello.command.js';

@Controller()
export class HelloController {
  constructor(private readonly resilience: ResilienceService) {}

  @Get('hello')
  @Resilient({ timeout: 100, fallback: 'late' })
  hello(): Promise<string> {
    return greet(currentCall()?.signal);
  }

  @Get('hello2')
  hello2(): Promise<string> {
    return this.resilience.execute(new HelloCommand());
  }

  protected late(): string {
    return LATE_GREETING;
  }
}
