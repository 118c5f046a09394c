import { HttpService } from '@nestjs/axios';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import type { AxiosInstance, AxiosRequestConfig, AxiosResponse } from 'axios';
import { scopes } from '../../engine/index.js';
import { facadeOf, type Send } from './axios-facade.js';
import { tieRequest } from './tie-request.js';

/** Gives the config that makes a request reach named services. */
export type Router = (
  config: AxiosRequestConfig | undefined,
  axios: AxiosInstance,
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
  private closed: boolean = false;

  constructor(
    private readonly modules: ModulesContainer,
    lazyModules: LazyModuleLoader,
  ) {
    const attach = (service: HttpService): void => this.attach(service);
    class HookedHttpService extends HttpService {
      constructor(instance?: AxiosInstance) {
        super(instance);
        attach(this);
      }
    }
    Object.defineProperty(HookedHttpService, 'name', { value: HttpService.name });
    for (const { providers } of modules.values()) {
      for (const wrapper of providers.values())
        if (wrapper.metatype === HttpService) wrapper.metatype = HookedHttpService;
    }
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
    for (const { providers } of this.modules.values()) {
      for (const { instance } of providers.values())
        if (instance instanceof HttpService) this.attach(instance);
    }
  }

  private attach(service: HttpService): void {
    const current = service.axiosRef as AxiosInstance | undefined;
    // Nest has only reserved its place so far, or it is a mock.
    if (typeof current !== 'function') return;
    const original = originals.get(current) ?? current;
    const facade = facadeOf(original, (config, send) => this.send(original, config, send));
    originals.set(facade, original);
    Object.assign(service, { instance: facade });
  }

  private send(
    axios: AxiosInstance,
    given: AxiosRequestConfig | undefined,
    send: Send,
  ): Promise<AxiosResponse> {
    const config = this.router?.(given, axios) ?? given;
    const scope = this.closed ? undefined : scopes.getStore();
    return scope === undefined ? send(config!) : tieRequest(scope, config ?? {}, axios, send);
  }
}
