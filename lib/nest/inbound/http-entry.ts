import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { EventEmitter } from 'node:events';
import { Engine, scopes } from '../../engine/index.js';
import { enterPlatformThrough, type Entry } from '../../internals/platform-entry.js';
import { hookRoutes, type RouteHooks } from '../../internals/route-hooks.js';
import { ModuleSettings } from '../../options/module-settings.js';
import { HttpRequest } from './http-request.js';
import { rawResponseOf } from './http-response.js';
import { InboundLoad } from './inbound-load.js';
import { RequestPriorities } from './priority/request-priorities.js';
import type { PlatformRequest } from './priority/route-finder.js';
import { HIDE_CREDENTIALS, ResilienceInterceptor } from './resilience.interceptor.js';
import { Shedder } from './shedding/shedder.js';

/** They leave alone every request that did not come through an `HttpEntry`. */
const ROUTE_HOOKS: RouteHooks = {
  around: (step, request, response, next) =>
    HttpRequest.of(request)?.runStep(step, request, response, next) ??
    step(request, response, next),
  mapError: (error, request) => HttpRequest.of(request)?.mapError(error) ?? error,
  interceptors: (declared, handler) =>
    declared.flatMap((interceptor, index) => {
      if (!(interceptor instanceof ResilienceInterceptor && interceptor.isNeedlessOn(handler)))
        return interceptor;
      // An interceptor further out may log the error before `mapError` gets it.
      return index === 0 ? [] : HIDE_CREDENTIALS;
    }),
};

/** Where every HTTP request comes in: it gets its priority and its scope, and passes the shedder. */
@Injectable()
export class HttpEntry implements OnModuleInit {
  private readonly shedder: Shedder | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
    private readonly priorities: RequestPriorities,
    private readonly adapters: HttpAdapterHost,
    load: InboundLoad,
  ) {
    const { shed } = settings.inbound;
    this.shedder = shed && new Shedder(shed.maxWait, load, engine);
    if (settings.interceptor) hookRoutes(ROUTE_HOOKS);
    if (settings.interceptor || shed) enterPlatformThrough(adapters, this.enter);
  }

  onModuleInit(): void {
    const server = this.adapters.httpAdapter?.getHttpServer() as Partial<EventEmitter> | undefined;
    if (this.shedder) server?.on?.('connection', this.shedder.onConnection);
  }

  private readonly enter: Entry = (payload, reply, proceed) => {
    const { engine, settings, priorities, shedder } = this;
    const response = rawResponseOf(reply);
    if (response?.req === undefined) return proceed();

    const route = priorities.rankOfRoute(payload as PlatformRequest);
    const priority = priorities.override(response.req) ?? route.priority;
    let begin = proceed;
    if (settings.interceptor) {
      const request = new HttpRequest(payload, response, engine, settings);
      request.priority = priority;
      if (request.scope) begin = () => scopes.run(request.scope, proceed);
    }
    if (shedder === undefined || route.neverShed) begin();
    else shedder.admit(priority, reply, response, begin);
  };
}
