import { Injectable, type OnModuleInit } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import type { IncomingMessage } from 'node:http';
import {
  describeError,
  Engine,
  PRIORITIES,
  ThrottledLog,
  type PriorityName,
} from '../../../engine/index.js';
import { appRoutes, type AppRoute } from '../../../internals/app-routes.js';
import { healthRoutes } from '../../../internals/health-routes.js';
import { ModuleSettings } from '../../../options/module-settings.js';
import { PRIORITY_HEADER } from '../../../wire-headers.js';
import { declaredPriority } from './priority.decorator.js';
import { RouteFinder, type PlatformRequest } from './route-finder.js';

/** What a route says about its requests. */
export interface RouteRank {
  readonly priority: PriorityName;
  /** A health check or one of our own endpoints. */
  readonly neverShed: boolean;
}

const ORDINARY: RouteRank = { priority: 'normal', neverShed: false };

function isPriority(value: unknown): value is PriorityName {
  return PRIORITIES.includes(value as PriorityName);
}

/** Decides how much an HTTP request matters, as it arrives. */
@Injectable()
export class RequestPriorities implements OnModuleInit {
  private readonly ranks = new Map<AppRoute | undefined, RouteRank>();
  private readonly log: ThrottledLog;
  /** Missing when every route is ordinary. */
  private finder: RouteFinder | undefined = undefined;

  constructor(
    private readonly modules: ModulesContainer,
    private readonly config: ApplicationConfig,
    private readonly adapters: HttpAdapterHost,
    private readonly settings: ModuleSettings,
    private readonly engine: Engine,
  ) {
    this.log = new ThrottledLog(engine.log);
  }

  onModuleInit(): void {
    const { modules, config, ranks } = this;
    const adapter = this.adapters.httpAdapter;
    if (!adapter) return;
    const routes = appRoutes(modules, config);
    const exempt = new Set(this.settings.inbound.shed ? this.exemptAmong(routes) : []);
    for (const route of routes) {
      const priority = declaredPriority(route.controller, route.handler) ?? 'normal';
      const neverShed = exempt.has(route);
      if (neverShed || priority !== 'normal') ranks.set(route, { priority, neverShed });
    }
    const wanted = new Set(routes.filter((route) => ranks.has(route)));
    if (wanted.size > 0) this.finder = new RouteFinder(routes, wanted, config, adapter);
  }

  rankOfRoute(request: PlatformRequest): RouteRank {
    if (this.finder === undefined) return ORDINARY;
    return this.ranks.get(this.finder.find(request)) ?? ORDINARY;
  }

  /** What `priorityOf` or a trusted header says. Either outranks the route. */
  override(request: IncomingMessage): PriorityName | undefined {
    const { shed } = this.settings.inbound;
    const chosen = shed?.priorityOf && this.ask(shed.priorityOf, request);
    if (chosen !== undefined || !shed?.trustHeader) return chosen;
    const sent = request.headers[PRIORITY_HEADER];
    return isPriority(sent) ? sent : undefined;
  }

  private exemptAmong(routes: AppRoute[]): AppRoute[] {
    const own = [...this.modules.values()].find(({ providers }) =>
      providers.has(RequestPriorities),
    )!;
    return [
      ...healthRoutes(routes),
      ...routes.filter(({ controller }) => own.controllers.has(controller)),
    ];
  }

  /** A mistake in the user's function must not fail the request. */
  private ask(
    priorityOf: (request: IncomingMessage) => unknown,
    request: IncomingMessage,
  ): PriorityName | undefined {
    try {
      const answer = priorityOf(request) ?? undefined;
      if (answer === undefined || isPriority(answer)) return answer;
      // An async function's rejection would end the process.
      if (answer instanceof Promise) answer.catch(() => {});
      this.warn(`must return one of ${PRIORITIES.join(', ')}, or nothing, and not a promise`);
    } catch (error) {
      this.warn(`threw ${describeError(error)}`);
    }
    return undefined;
  }

  private warn(problem: string): void {
    if (!this.log.allows('priorityOf', this.engine.clock.now())) return;
    this.log.write('priorityOf', 'warn', `inbound.shed.priorityOf was ignored: it ${problem}`);
  }
}
