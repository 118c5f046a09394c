import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import type { AxiosInstance, AxiosRequestConfig, AxiosStatic } from 'axios';
import { currentScope, type Scope } from '../../engine/index.js';
import {
  axiosOf,
  httpServiceClassOf,
  isHttpServiceClass,
  replaceAxios,
  type HttpServiceLike,
} from '../../internals/http-service.js';
import { providerInstances, replaceProviderClasses } from '../../internals/provider-classes.js';
import {
  isFetchHealthIndicator,
  isHttpHealthIndicator,
  withDefaultFetch,
  withHookedHttpService,
} from '../../internals/terminus-http.js';
import { facadeOf } from './axios-facade.js';
import { tieRequest } from './tie-request.js';

/** Gives the config that makes a request reach named services, and keeps a write from being repeated. */
export type Router = (
  config: AxiosRequestConfig | undefined,
  instance: AxiosInstance,
  axios: AxiosStatic,
  scope: Scope | undefined,
) => AxiosRequestConfig | undefined;

/** An `HttpService` that is given as a value can be in several applications. */
const originals = new WeakMap<AxiosInstance, AxiosInstance>();

/**
 * Puts a facade in front of the axios instance of each `HttpService` in the application. It needs
 * nothing that takes time to resolve, so it is there before any constructor can read `axiosRef`.
 */
@Injectable()
export class HttpServiceHook implements OnModuleInit, OnApplicationShutdown {
  router: Router | undefined = undefined;
  /** The `fetch` for a Terminus check of this URL, if it names a service. */
  pingFetchFor: ((url: string | URL) => typeof fetch | undefined) | undefined = undefined;
  private closed: boolean = false;

  constructor(
    private readonly modules: ModulesContainer,
    lazyModules: LazyModuleLoader,
  ) {
    const attach = (service: unknown): void => this.attach(service);
    replaceProviderClasses(modules, (type) => {
      if (isHttpHealthIndicator(type)) return withHookedHttpService(type, attach);
      if (isFetchHealthIndicator(type))
        return withDefaultFetch(type, (url) => this.pingFetchFor?.(url));
      if (!isHttpServiceClass(type)) return undefined;
      return class extends type {
        constructor(instance?: AxiosInstance) {
          super(instance);
          attach(this);
        }
      };
    });
    this.attachToExisting();

    // Nest runs no hook for a module that is loaded later.
    const load = lazyModules.load.bind(lazyModules);
    lazyModules.load = (...args) => load(...args).finally(() => this.attachToExisting());
  }

  /** Reaches those that a factory or a subclass has made. */
  onModuleInit(): void {
    this.attachToExisting();
  }

  onApplicationShutdown(): void {
    this.closed = true;
    this.router = undefined;
  }

  private attachToExisting(): void {
    for (const instance of providerInstances(this.modules)) this.attach(instance);
  }

  private attach(service: unknown): void {
    const type = httpServiceClassOf(service);
    const current = type && (service as HttpServiceLike).axiosRef;
    // It is something else, or Nest has only reserved its place so far, or it is a mock.
    if (typeof current !== 'function') return;
    const original = originals.get(current) ?? current;
    const axios = axiosOf(type!);
    const facade = facadeOf(original, (given, send) => {
      const scope = this.closed ? undefined : currentScope();
      const config = this.router?.(given, original, axios, scope) ?? given;
      const attempt = scope?.attempt;
      return attempt ? tieRequest(attempt, config ?? {}, original, send) : send(config!);
    });
    originals.set(facade, original);
    replaceAxios(service as HttpServiceLike, facade);
  }
}
