// One inbound request makes 100 lookups at once, through HttpService, of a loopback upstream that
// counts its requests: first through a protected single method, then through a @Batched one.
import 'reflect-metadata';
import { HttpModule, HttpService } from '@nestjs/axios';
import { Controller, Get, Module, Param } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Batched, Resilient, ResilienceModule } from 'nestjs-breakwater';
import { deepEqual } from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { firstValueFrom } from 'rxjs';
import type { Suite } from './harness.js';

const IDS = Array.from({ length: 100 }, (_, id) => id);

const suite: Suite = async () => {
  let requests = 0;
  const upstream = createServer((request, response) => {
    requests++;
    response.setHeader('content-type', 'application/json').end(`[${request.url!.slice(1)}]`);
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  const upstreamUrl = `http://127.0.0.1:${(upstream.address() as AddressInfo).port}`;

  @Controller()
  class Lookups {
    constructor(private readonly http: HttpService) {}

    @Get(':how')
    all(@Param('how') how: 'single' | 'batched') {
      return Promise.all(IDS.map((id) => this[how](id)));
    }

    async single(id: number) {
      return (await this.list([id]))[0]!;
    }

    @Batched({ method: 'list' })
    batched(id: number) {
      return this.single(id);
    }

    @Resilient({ timeout: '10s' })
    async list(ids: number[]): Promise<number[]> {
      const reply = this.http.get<number[]>(`${upstreamUrl}/${ids.join()}`, { proxy: false });
      return (await firstValueFrom(reply)).data;
    }
  }

  @Module({ imports: [HttpModule, ResilienceModule.forRoot()], controllers: [Lookups] })
  class App {}

  const app = await NestFactory.create(App, { logger: false, forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  const upstreamRequests = async (how: string) => {
    requests = 0;
    deepEqual(await (await fetch(`${await app.getUrl()}/${how}`)).json(), IDS);
    return requests;
  };
  const [single, batched] = [await upstreamRequests('single'), await upstreamRequests('batched')];
  await app.close();
  upstream.close().closeAllConnections();
  return [
    {
      work: '100 lookups in one request, `@Batched`',
      result: `${batched} upstream request (${single} without)`,
      goal: 'one',
      met: batched === 1,
    },
  ];
};

export default suite;
