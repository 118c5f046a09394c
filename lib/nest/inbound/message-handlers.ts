import {
  Inject,
  Injectable,
  Optional,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  type Type,
} from '@nestjs/common';
import { MetadataScanner, ModulesContainer } from '@nestjs/core';
import type { Observable } from 'rxjs';
import { Engine } from '../../engine/engine.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { addInterceptor } from '../methods/add-interceptor.js';
import { handlerOf, traitsOf } from '../methods/handler-traits.js';
import { ResilienceInterceptor } from './resilience.interceptor.js';

const GATEWAY = 'websockets:is_gateway';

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
 * Gives every message handler the interceptor. A global one reaches neither a hybrid app's
 * microservices without `inheritAppConfig` nor, in Nest 11, gateways.
 */
@Injectable()
export class MessageHandlers {
  private readonly scanner = new MetadataScanner();

  constructor(modules: ModulesContainer, engine: Engine, settings: ModuleSettings) {
    const useValue = new HandlerInterceptor(engine, settings);
    for (const module of modules.values()) {
      const gateways = [...module.providers.values()].filter(
        ({ metatype }) => typeof metatype === 'function' && Reflect.hasMetadata(GATEWAY, metatype),
      );
      const handlers = [...module.controllers.values(), ...gateways].flatMap(({ metatype }) =>
        metatype?.prototype ? this.handlersOf(metatype as Type) : [],
      );
      if (handlers.length === 0) continue;
      module.addInjectable({ provide: HandlerInterceptor, useValue }, 'interceptor');
      for (const handler of handlers) addInterceptor(handler, HandlerInterceptor, 'outermost');
    }
  }

  private handlersOf(type: Type): object[] {
    return this.scanner
      .getAllMethodNames(type.prototype as object)
      .filter((name) => traitsOf(type, name).isMessageHandler)
      .map((name) => handlerOf(type, name));
  }
}
