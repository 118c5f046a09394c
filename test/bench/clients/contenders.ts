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
  type SharedCommandOptions,
} from 'nestjs-breakwater';
import { Agent } from 'node:http';
import CircuitBreaker from 'opossum';
import { firstValueFrom } from 'rxjs';

export interface Setup {
  urls: string[];
  /** POSTed if given. */
  body?: unknown;
  timeout: number;
  /** For the client. */
  options?: SharedCommandOptions;
}

type Call = () => Promise<unknown>;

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
    @Module({
      imports: [ResilienceModule.forRoot({ services: { products: { urls } } })],
      providers: [Products],
    })
    class App {}
    const client = (await NestFactory.createApplicationContext(App, { logger: false })).get(
      Products,
    );
    return body ? () => client.create(body) : () => client.list();
  },

  async opossum(setup: Setup): Promise<Call> {
    const breaker = new CircuitBreaker(roundRobin(setup), {
      timeout: setup.timeout,
      capacity: 256,
      volumeThreshold: 20,
      errorThresholdPercentage: 50,
      resetTimeout: 5000,
      rollingPercentilesEnabled: false,
    });
    return () => breaker.fire();
  },

  async cockatiel(setup: Setup): Promise<Call> {
    // Its `maxAttempts` counts the retries alone.
    const backoff = new ExponentialBackoff({ initialDelay: 10 });
    const policy = retry(handleAll, { maxAttempts: 2, backoff });
    const call = roundRobin(setup);
    return () => policy.execute(call);
  },
};
