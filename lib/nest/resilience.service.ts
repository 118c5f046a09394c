import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { defer, Observable, ReplaySubject, takeUntil } from 'rxjs';
import type { CommandHandle } from '../commands/command-handle.js';
import { CommandRegistry } from '../commands/command-registry.js';
import type { ManagedCommand } from '../commands/managed-command.js';
import { planOfRun } from '../commands/own-plan.js';
import {
  callAsPromise,
  identityOf,
  type CallContext,
  type Invoke,
  Operation,
  type ResilienceEvent,
} from '../engine/index.js';
import { FetchFactory, type FetchOptions } from './fetch-factory.js';
import { InboundLoad, type InboundStats } from './inbound/inbound-load.js';
import { asPromise } from './observables/as-promise.js';
import { callAsObservable } from './observables/call-as-observable.js';
import { forgiving } from './observables/forgiving.js';
import type { Answer, ResilientCommand, RunOptions } from './resilient-command.js';
import { commandFor, overridesFor, recoveryFor, type Recovery } from './run-target.js';

type Work = (call: CallContext) => unknown;
type AnyCommand = ResilientCommand<unknown>;

// The work is a call's only argument, so a request cache without `keyBy` compares it.
const runWork: Invoke = (_, [work], attempt) => asPromise((work as Work)(attempt.context), attempt);
const observeCommand: Invoke = (_, [command], attempt) =>
  (command as AnyCommand).run(attempt.context);
const executeCommand: Invoke = (receiver, args, attempt) =>
  asPromise(observeCommand(receiver, args, attempt), attempt);

/** Protection without decorators, and the handles of all commands. */
@Injectable()
export class ResilienceService implements OnApplicationShutdown {
  /** State changes, call outcomes and fallback results. It completes when the app closes. */
  readonly events$: Observable<ResilienceEvent>;
  private readonly closed = new ReplaySubject<void>(1);

  constructor(
    private readonly registry: CommandRegistry,
    private readonly fetches: FetchFactory,
    private readonly inboundLoad: InboundLoad,
  ) {
    const { engine } = registry;
    const events = new Observable<ResilienceEvent>((subscriber) =>
      engine.events.listen((event) => subscriber.next(event)),
    );
    this.events$ = forgiving(events.pipe(takeUntil(this.closed)), engine);
  }

  run<T, F = T>(options: RunOptions<F>, work: (call: CallContext) => Answer<T>): Promise<T | F> {
    try {
      const managed = commandFor(this.registry, options.key, options);
      const operation = operationOf(managed, options, runWork, options.fallback, '', asPromise);
      return callAsPromise(managed.command, operation, undefined, [work]) as Promise<T | F>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  execute<T>(command: ResilientCommand<T>): Promise<T> {
    try {
      const managed = this.commandOf(command);
      const operation = commandOperation(managed, command, executeCommand, asPromise);
      return callAsPromise(managed.command, operation, undefined, [command]) as Promise<T>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Lazy: each subscription is one call. */
  observe<T>(command: ResilientCommand<T>): Observable<T> {
    return defer(() => {
      const managed = this.commandOf(command);
      const operation = commandOperation(managed, command, observeCommand, (result) => result);
      return callAsObservable(managed.command, operation, undefined, [command]) as Observable<T>;
    });
  }

  /** A standard `fetch` whose requests are protected calls. Named services are balanced. */
  createFetch(options: FetchOptions): typeof fetch {
    return this.fetches.create(options);
  }

  /** How busy the process is, and what `inbound.shed` has served and refused. */
  inboundStats(): InboundStats {
    return this.inboundLoad.stats();
  }

  /** Throws if there is no such command. */
  command(key: string): CommandHandle {
    return this.registry.get(key);
  }

  commands(): CommandHandle[] {
    return this.registry.all();
  }

  onApplicationShutdown(): void {
    this.closed.next();
  }

  private commandOf(command: AnyCommand): ManagedCommand {
    return commandFor(
      this.registry,
      command.options.key ?? command.constructor.name,
      command.options,
    );
  }
}

type Convert = (result: unknown) => unknown;

function commandOperation(
  managed: ManagedCommand,
  command: AnyCommand,
  invoke: Invoke,
  convert: Convert,
): Operation {
  const { options } = command;
  const recovery =
    options.fallback ?? (command.fallback && ((error: Error) => command.fallback!(error)));
  // `execute` keeps a value and `observe` a whole stream, so they cannot share entries.
  const cacheSpace =
    managed.options.cache === false ? '' : identityOf(command.constructor) + identityOf(invoke);
  return operationOf(managed, options, invoke, recovery, cacheSpace, convert);
}

function operationOf(
  managed: ManagedCommand,
  options: Partial<RunOptions<unknown>>,
  invoke: Invoke,
  given: Recovery | false | undefined,
  cacheSpace: string,
  convert: Convert,
): Operation {
  const recovery = recoveryFor(managed, given);
  return new Operation({
    invoke,
    fallback: recovery ? (_receiver, _args, error) => convert(recovery(error as Error)) : undefined,
    cacheSpace,
    overrides: overridesFor(managed, options),
    ownPlan: planOfRun(managed, options),
  });
}
