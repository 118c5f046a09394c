import {
  Inject,
  Injectable,
  Optional,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  type Type,
} from '@nestjs/common';
import { HttpAdapterHost, MetadataScanner, ModulesContainer } from '@nestjs/core';
import type { Observable } from 'rxjs';
import { Engine } from '../../engine/index.js';
import {
  addLastFilter,
  isGatewayClass,
  provideEnhancer,
} from '../../internals/message-enhancers.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { addInterceptor } from '../methods/add-interceptor.js';
import { handlerOf, traitsOf } from '../methods/handler-traits.js';
import { CredentialsFilter, LastResortFilter } from './last-resort.filter.js';
import { ResilienceInterceptor } from './resilience.interceptor.js';

/**
 * A handler's metadata outlives the application, so it names this class and each application has
 * its own instance. In a later one that has no module, or no interceptor, it does nothing.
 */
@Injectable()
class HandlerInterceptor implements NestInterceptor {
  private readonly interceptor: ResilienceInterceptor | undefined;

  constructor(
    @Optional() @Inject(Engine) engine: Engine,
    @Optional() @Inject(ModuleSettings) settings: unknown,
  ) {
    const wanted = settings instanceof ModuleSettings && settings.interceptor;
    this.interceptor = wanted ? new ResilienceInterceptor(engine, settings) : undefined;
  }

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return this.interceptor?.intercept(context, next) ?? next.handle();
  }
}

/**
 * Gives every message handler the interceptor and a filter. Global ones do not reach a hybrid app's
 * microservices without `inheritAppConfig`, nor (filters, and in Nest 11 both) gateways.
 */
@Injectable()
export class MessageHandlers {
  private readonly scanner = new MetadataScanner();

  constructor(
    modules: ModulesContainer,
    engine: Engine,
    settings: ModuleSettings,
    adapters: HttpAdapterHost,
  ) {
    const interceptor = new HandlerInterceptor(engine, settings);
    for (const module of modules.values()) {
      for (const { metatype } of [...module.controllers.values(), ...module.providers.values()]) {
        if (typeof metatype !== 'function') continue;
        const type = metatype as Type;
        const isGateway = isGatewayClass(type);
        const handlers = isGateway || module.controllers.has(type) ? this.handlersOf(type) : [];
        if (handlers.length === 0) continue;

        const Filter = isGateway ? LastResortFilter : CredentialsFilter;
        provideEnhancer(module, 'interceptor', HandlerInterceptor, interceptor);
        provideEnhancer(module, 'filter', Filter, new Filter(adapters));
        addLastFilter(type, Filter);
        for (const handler of handlers) addInterceptor(handler, HandlerInterceptor, 'outermost');
      }
    }
  }

  private handlersOf(type: Type): object[] {
    return this.scanner
      .getAllMethodNames(type.prototype as object)
      .filter((name) => traitsOf(type, name).isMessageHandler)
      .map((name) => handlerOf(type, name));
  }
}
