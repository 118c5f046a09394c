import 'reflect-metadata';
import { HttpService } from '@nestjs/axios';
import { Body, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import axios from 'axios';
import { ExponentialBackoff, handleAll, retry } from 'cockatiel';
import {
  remote,
  ResilienceModule,
  ResilientClient,
  Returns,
  type ClientRequest,
  type SendRequest,
  type SharedCommandOptions,
} from 'nestjs-breakwater';
import { Agent } from 'node:http';
import CircuitBreaker from 'opossum';
import { firstValueFrom } from 'rxjs';
import * as v from 'valibot';

export interface Setup {
  urls: string[];
  /** POSTed if given. */
  body?: unknown;
  timeout: number;
  /** For the client. */
  options?: SharedCommandOptions;
}

type Call = () => Promise<unknown>;

const Items = v.array(
  v.object({ id: v.number(), name: v.string(), price: v.number(), inStock: v.boolean() }),
);
const fetchToken = async () => ({ token: 't'.repeat(200), expiresIn: '1h' });
const signatureOf = (method: string, path: string) => `${method} ${path}`;

async function provide<T>(type: new () => T, urls: string[]): Promise<T> {
  @Module({
    imports: [ResilienceModule.forRoot({ services: { products: { urls } } })],
    providers: [type],
  })
  class App {}
  return (await NestFactory.createApplicationContext(App, { logger: false })).get(type);
}

function inOpossum(call: Call, { timeout }: Setup): Call {
  const breaker = new CircuitBreaker(call, {
    timeout,
    capacity: 256,
    volumeThreshold: 20,
    errorThresholdPercentage: 50,
    resetTimeout: 5000,
    rollingPercentilesEnabled: false,
  });
  return () => breaker.fire();
}

function roundRobin({ urls, body }: Setup): Call {
  const httpAgent = new Agent({ keepAlive: true });
  const http = new HttpService(axios.create({ httpAgent, proxy: false }));
  let turn = 0;
  return async () => {
    const url = `${urls[turn++ % urls.length]}/products`;
    return (await firstValueFrom(body ? http.post(url, body, {}) : http.get(url, {}))).data;
  };
}

export const contenders = {
  async client({ urls, body, timeout, options }: Setup): Promise<Call> {
    @ResilientClient({ name: 'products', timeout, ...options })
    class Products {
      @Get('products') list(): Promise<unknown> {
        return remote();
      }
      @Post('products') create(@Body() product: unknown): Promise<unknown> {
        return remote(product);
      }
    }
    const client = await provide(Products, urls);
    return body ? () => client.create(body) : () => client.list();
  },

  /** With an interceptor, a token and a schema. */
  async fullClient({ urls, timeout }: Setup): Promise<Call> {
    const sign = ({ method, path, headers, body }: ClientRequest, next: SendRequest) =>
      next({
        method,
        path,
        body,
        headers: { ...headers, 'x-signature': signatureOf(method, path) },
      });
    @ResilientClient({ name: 'products', timeout, auth: fetchToken, interceptors: [sign] })
    class Products {
      @Get('products') @Returns(Items) list(): Promise<unknown> {
        return remote();
      }
    }
    const client = await provide(Products, urls);
    return () => client.list();
  },

  async opossum(setup: Setup): Promise<Call> {
    return inOpossum(roundRobin(setup), setup);
  },

  /** The work of `fullClient`, with the token fetched beforehand. */
  async fetchInOpossum(setup: Setup): Promise<Call> {
    const { token } = await fetchToken();
    return inOpossum(async () => {
      const headers = {
        authorization: `Bearer ${token}`,
        'x-signature': signatureOf('GET', '/products'),
      };
      const response = await fetch(`${setup.urls[0]}/products`, { headers });
      if (!response.ok) throw new Error(`status ${response.status}`);
      return v.parse(Items, await response.json());
    }, setup);
  },

  async cockatiel(setup: Setup): Promise<Call> {
    // Its `maxAttempts` counts the retries alone.
    const backoff = new ExponentialBackoff({ initialDelay: 10 });
    const policy = retry(handleAll, { maxAttempts: 2, backoff });
    const call = roundRobin(setup);
    return () => policy.execute(call);
  },
};
