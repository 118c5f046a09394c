import 'reflect-metadata';
import { Injectable, Module, type Provider } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import * as cockatiel from 'cockatiel';
import {
  Resilient,
  ResilientCommand,
  ResilienceModule,
  ResilienceService,
  type ResilienceModuleOptions,
} from 'nestjs-breakwater';
import Opossum from 'opossum';
import { defer, firstValueFrom, type Observable } from 'rxjs';

export type Work = (input: unknown) => Promise<unknown>;

export interface Setting {
  work: Work;
  /** The circuit is to stay open once it has opened. */
  staysOpen: boolean;
}

const TIMEOUT = 1000;
const CAP = 256;
const fallback = () => 'fallback';
const openFor = ({ staysOpen }: Setting) => (staysOpen ? 3_600_000 : 5000);

export async function boot(options: ResilienceModuleOptions, providers: Provider[] = []) {
  @Module({ imports: [ResilienceModule.forRoot(options)], providers })
  class App {}
  return NestFactory.createApplicationContext(App, { logger: false });
}

async function breakwater(setting: Setting, context: boolean) {
  const { work } = setting;

  @Injectable()
  class Service {
    @Resilient({ fallback })
    promised(input: unknown): Promise<unknown> {
      return work(input);
    }

    @Resilient({ fallback })
    observed(input: unknown): Observable<unknown> {
      return defer(() => work(input));
    }
  }

  class Command extends ResilientCommand<unknown> {
    readonly options = { key: 'command' };

    constructor(private readonly input: unknown) {
      super();
    }

    run() {
      return work(this.input);
    }

    override fallback() {
      return fallback();
    }
  }

  const defaults = {
    timeout: TIMEOUT,
    bulkhead: { maxConcurrent: CAP },
    circuitBreaker: { openFor: openFor(setting) },
  };
  const app = await boot({ context, defaults }, [Service]);
  const service = app.get(Service);
  const resilience = app.get(ResilienceService);
  return {
    method: (input: unknown) => service.promised(input),
    observable: (input: unknown) => firstValueFrom(service.observed(input)),
    run: (input: unknown) => resilience.run({ key: 'run', fallback }, () => work(input)),
    command: (input: unknown) => resilience.execute(new Command(input)),
  };
}

function opossum(setting: Setting, rollingPercentilesEnabled: boolean, work = setting.work): Work {
  const breaker = new Opossum(work, {
    timeout: TIMEOUT,
    capacity: CAP,
    errorThresholdPercentage: 50,
    volumeThreshold: 20,
    resetTimeout: openFor(setting),
    rollingPercentilesEnabled,
  }).fallback(fallback);
  return (input) => breaker.fire(input);
}

function cockatielPolicy(setting: Setting): Work {
  const policy = cockatiel.wrap(
    cockatiel.fallback(cockatiel.handleAll, fallback),
    cockatiel.circuitBreaker(cockatiel.handleAll, {
      halfOpenAfter: openFor(setting),
      breaker: new cockatiel.SamplingBreaker({ threshold: 0.5, duration: 10_000, minimumRps: 2 }),
    }),
    cockatiel.timeout(TIMEOUT, {
      strategy: cockatiel.TimeoutStrategy.Aggressive,
      abortOnReturn: false,
    }),
    cockatiel.bulkhead(CAP, 1024),
  );
  return (input) => policy.execute(() => setting.work(input));
}

/** opossum knows only Promises, so an Observable goes in and comes out through a conversion. */
function opossumObservable(setting: Setting): Work {
  const fire = opossum(setting, true, (input) => firstValueFrom(defer(() => setting.work(input))));
  return (input) => firstValueFrom(defer(() => fire(input)));
}

export type Door = keyof Awaited<ReturnType<typeof breakwater>>;

export const CONTENDERS = {
  defaults: async (setting: Setting, door: Door) => (await breakwater(setting, true))[door],
  noContext: async (setting: Setting, door: Door) => (await breakwater(setting, false))[door],
  opossum: (setting: Setting, door: Door) =>
    door === 'observable' ? opossumObservable(setting) : opossum(setting, true),
  opossumLean: (setting: Setting) => opossum(setting, false),
  cockatiel: cockatielPolicy,
};
