import type { Clock } from './clock.js';
import type { OutcomeName } from './counters.js';
import { describeError } from './errors/describe-error.js';
import { Events } from './events.js';
import { ThrottledLog, type Log } from './throttled-log.js';
import { EventLoop } from './timeout/event-loop.js';
import { Watchdog } from './timeout/watchdog.js';

/** Follows one call, for tracing. None of its methods may throw. */
export interface CallTrace {
  /** Starts the call. Its attempts and its fallback inherit the context that this sets. */
  run(start: () => void): void;
  attempt(number: number): void;
  verdict(outcome: OutcomeName, errorClass: string | undefined): void;
  /** The caller has its answer. */
  end(failed: boolean, byFallback: boolean): void;
}

export type Tracer = (key: string, group: string) => CallTrace;

/** Work that began in one period: calls that have no answer yet, and bodies that have not ended. */
export interface InFlight {
  count: number;
}

/** What the commands of one application share. */
export class Engine {
  readonly watchdog: Watchdog;
  readonly events: Events;
  tracer: Tracer | undefined = undefined;
  fallbacksStarted: number = 0;
  readonly eventLoop = new EventLoop();
  /** What new work joins. Shutdown replaces it, to tell the work that it waits for from later work. */
  inFlight: InFlight = { count: 0 };
  private readonly throttled: ThrottledLog;

  constructor(
    readonly clock: Clock,
    readonly log: Log,
    /** The module's `context` option. */
    readonly carriesContext: boolean,
  ) {
    this.watchdog = new Watchdog(clock);
    this.events = new Events(this.onListenerError);
    this.throttled = new ThrottledLog(log);
  }

  readonly onListenerError = (error: unknown): void => {
    if (!this.throttled.allows('listener', this.clock.now())) return;
    this.throttled.write('listener', 'warn', `A listener threw ${describeError(error)}`);
  };

  /** Whoever joins takes one off `count` when their work ends. */
  countInFlight(): InFlight {
    this.inFlight.count++;
    return this.inFlight;
  }
}
