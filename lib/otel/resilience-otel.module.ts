import {
  Inject,
  Module,
  Optional,
  type DynamicModule,
  type OnApplicationShutdown,
} from '@nestjs/common';
import { metrics, trace, type MeterProvider, type TracerProvider } from '@opentelemetry/api';
import { CommandRegistry } from '../commands/command-registry.js';
import { HeaderHooks } from '../http/header-hooks.js';
import { Snapshots } from '../monitoring/snapshot/snapshots.js';
import { ServiceDirectory } from '../services/service-directory.js';
import { CallSpan } from './call-span.js';
import { observeMetrics } from './observe-metrics.js';
import { propagate } from './propagate.js';

const SCOPE = 'nestjs-breakwater';
const OPTIONS = Symbol('ResilienceOtelOptions');

export interface ResilienceOtelOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** Default: the global one, which must be set before the app is created. */
  meterProvider?: MeterProvider;
}

/** Gives each call a span, carries the trace on to named services, and reports the metrics. */
@Module({})
export class ResilienceOtelModule implements OnApplicationShutdown {
  private readonly stops: (() => void)[];

  static forRoot(options: ResilienceOtelOptions = {}): DynamicModule {
    return {
      module: ResilienceOtelModule,
      providers: [{ provide: OPTIONS, useFactory: () => options }],
    };
  }

  constructor(
    registry: CommandRegistry,
    snapshots: Snapshots,
    hooks: HeaderHooks,
    services: ServiceDirectory,
    @Optional() @Inject(OPTIONS) options: ResilienceOtelOptions = {},
  ) {
    const tracer = (options.tracerProvider ?? trace).getTracer(SCOPE);
    const meter = (options.meterProvider ?? metrics).getMeter(SCOPE);
    registry.engine.tracer = (key, group) => new CallSpan(tracer, key, group);
    this.stops = [observeMetrics(meter, snapshots, registry), propagate(hooks, services)];
  }

  onApplicationShutdown(): void {
    for (const stop of this.stops.splice(0)) stop();
  }
}
