import { ResilientCommand, type CallContext } from 'nestjs-breakwater';
import { greet, LATE_GREETING } from './greet.js';

export class HelloCommand extends ResilientCommand<string> {
  readonly options = { key: 'HelloCommand', timeout: 100 };

  run(call: CallContext): Promise<string> {
    return greet(call.signal);
  }

  override fallback(): string {
    return LATE_GREETING;
  }
}
