import { AsyncResource } from 'node:async_hooks';
import { Injectable, type Type } from '@nestjs/common';
import { MetadataScanner } from '@nestjs/core';
import { Observable } from 'rxjs';
import type { InferOutput } from 'valibot';
import { Engine } from '../../engine/index.js';
import { NEEDS_REQUEST_SCOPE } from '../../options/check-combination.js';
import { Mistakes } from '../../options/mistakes.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { suggest } from '../../options/nearest.js';
import { count, durationOrZero, name, oneOf, section } from '../../options/schema-parts.js';
import { AppClasses } from '../app-classes.js';
import { resilientMethodsOf } from '../methods/declarations.js';
import { ProtectedMethod } from '../methods/protected-method.js';
import { MethodRuntime } from '../methods/runtime-slot.js';
import type { BatchPlan } from './batch.js';
import { BatchedMethod, batchedMethodsOf } from './batched-method.js';
import { Batcher } from './batcher.js';
import { singleCallsOf } from './single-calls.js';

const APP_WINDOW = 10;

const optionsSchema = section({
  method: name,
  window: durationOrZero,
  maxSize: count(1),
  scope: oneOf('request', 'app'),
});

type Options = InferOutput<typeof optionsSchema>;

function mistakesInShape(method: BatchedMethod, type: Type): string[] {
  const list = method.options?.method;
  const names = new MetadataScanner().getAllMethodNames(type.prototype as object);
  const found: string[] = [];
  if (list === undefined) found.push('method is required: it names the list method');
  else if (typeof list === 'string' && !names.includes(list))
    found.push(`method names "${list}", which is not a method${suggest(list, names)}`);
  else if (batchedMethodsOf(type).some((other) => other.name === list))
    found.push('method must name the list method, not one that is itself @Batched');
  if (method.body.length > 1) found.push('the method must take one argument');
  if (Reflect.getOwnMetadata('design:returntype', method.prototype, method.name) === Observable)
    found.push('the method must return a Promise');
  return found;
}

/** Checks every `@Batched` method of the application, and binds each when it is first called. */
@Injectable()
export class BatchBinder {
  /** Made at boot, so it belongs to no request. */
  private readonly noCallersContext = new AsyncResource('ResilientBatch');

  constructor(
    private readonly runtime: MethodRuntime,
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
    private readonly classes: AppClasses,
    private readonly mistakes: Mistakes,
  ) {
    runtime.bindLate(BatchedMethod, (method, receiver) => this.bind(method, receiver));
  }

  checkAll(): void {
    for (const type of this.classes.scan().keys())
      for (const method of batchedMethodsOf(type)) this.check(method, type, this.mistakes);
  }

  private check(method: BatchedMethod, type: Type, mistakes: Mistakes): Options | undefined {
    const where = `${type.name}.${method.name} @Batched`;
    const options = mistakes.parse(where, optionsSchema, method.options ?? {});
    for (const what of mistakesInShape(method, type)) mistakes.add(where, what);
    if (options !== undefined && options.scope !== 'app' && !this.settings.hasRequestScope)
      mistakes.add(where, `scope "request" ${NEEDS_REQUEST_SCOPE}`);
    return options;
  }

  private bind(method: BatchedMethod, receiver: object): Batcher {
    const type = receiver.constructor as Type;
    const mistakes = new Mistakes();
    const options = this.check(method, type, mistakes);
    mistakes.throwIfAny();
    const { method: list, scope, window, maxSize = Infinity } = options!;
    const resilient = resilientMethodsOf(type).find((other) => other.name === list);
    const binding = resilient && this.runtime.bindingFor(resilient, receiver);
    const protection = binding instanceof ProtectedMethod ? binding : undefined;
    const plan: BatchPlan = {
      ...singleCallsOf(this.engine, type.name, method.name, list!, protection),
      listCommand: protection?.command,
      window: window ?? (scope === 'app' ? APP_WINDOW : 0),
      maxSize,
      sharedContext: scope === 'app' ? this.noCallersContext : undefined,
    };
    return new Batcher(plan);
  }
}
