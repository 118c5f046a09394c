// Routes for the ways of calling a dependency that the sample does not use.
import { HttpService } from '@nestjs/axios';
import { Body, Controller, Get, Injectable, Param, Post } from '@nestjs/common';
import { remote, Resilient, ResilientClient, ResilientDefaults } from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { defer, firstValueFrom, map, type Observable } from 'rxjs';
import { programInput } from '../../bench/harness.js';
import { ID_HEADER, type ServiceInput } from './messages.js';

export const input = programInput<ServiceInput>();
/** Each answer holds the id twice, from the arguments and from here, so a crossed context shows. */
export const requestId = new AsyncLocalStorage<string>();
export const callsMade = new Map<string, number>();

const ECHO = 'http://product-service/echo';
const headers = () => ({ [ID_HEADER]: requestId.getStore() });
const standIn = (id: string) => ({ id, context: requestId.getStore(), source: 'fallback' });

/** Left to itself, axios hands over bad JSON as a string. */
const strictJson = () => ({
  headers: headers(),
  responseType: 'json' as const,
  transitional: { silentJSONParsing: false },
});

@ResilientClient({ name: 'product-service', timeout: 500, headers })
export class EchoClient {
  @Get('echo/:id')
  @Resilient({ fallback: standIn, retry: { attempts: 3, delay: 10, attemptTimeout: 200 } })
  retried(@Param('id') id: string): Promise<object> {
    return remote(id);
  }

  @Get('echo/:id')
  @Resilient({ fallback: standIn, hedge: { after: 50 } })
  hedged(@Param('id') id: string): Promise<object> {
    return remote(id);
  }

  @Post('echo')
  write(@Body() body: { id: string }): Promise<object> {
    return remote(body);
  }
}

@ResilientClient({ name: 'neighbour-service', url: input.neighbourUrl, headers })
export class NeighbourClient {
  @Get('echo/:id')
  @Resilient({ fallback: standIn })
  read(@Param('id') id: string): Promise<object> {
    return remote(id);
  }
}

@Injectable()
@ResilientDefaults({ group: 'axios', timeout: 500 })
export class AxiosCaller {
  constructor(
    private readonly http: HttpService,
    private readonly client: EchoClient,
  ) {}

  @Resilient({ fallback: standIn })
  async awaited(id: string): Promise<object> {
    return (await firstValueFrom(this.http.get(`${ECHO}/${id}`, strictJson()))).data;
  }

  @Resilient({ fallback: standIn, returns: 'observable' })
  observed(id: string): Observable<object> {
    return this.http.get(`${ECHO}/${id}`, strictJson()).pipe(map(({ data }) => data));
  }

  /** Calls into its own group and then into another. */
  @Resilient({ fallback: standIn, timeout: 800 })
  async nested(id: string): Promise<object> {
    await counted('AxiosCaller.awaited', () => this.awaited(id));
    return counted('EchoClient.hedged', () => this.client.hedged(id));
  }

  @Resilient({ idempotent: false })
  async write(id: string): Promise<object> {
    return (await firstValueFrom(this.http.post(ECHO, { id }, strictJson()))).data;
  }
}

function counted<T>(key: string, call: () => T) {
  callsMade.set(key, (callsMade.get(key) ?? 0) + 1);
  return call();
}

@Controller('extra')
export class ExtraController {
  constructor(
    private readonly client: EchoClient,
    private readonly axios: AxiosCaller,
    private readonly neighbour: NeighbourClient,
  ) {}

  @Get('retried/:id')
  retried(@Param('id') id: string) {
    return counted('EchoClient.retried', () => this.client.retried(id));
  }

  @Get('hedged/:id')
  hedged(@Param('id') id: string) {
    return counted('EchoClient.hedged', () => this.client.hedged(id));
  }

  @Post('client-write')
  clientWrite(@Body('id') id: string) {
    return counted('EchoClient.write', () => this.client.write({ id }));
  }

  @Get('awaited/:id')
  awaited(@Param('id') id: string) {
    return counted('AxiosCaller.awaited', () => this.axios.awaited(id));
  }

  @Get('observed/:id')
  observed(@Param('id') id: string) {
    return defer(() => counted('AxiosCaller.observed', () => this.axios.observed(id)));
  }

  @Get('nested/:id')
  nested(@Param('id') id: string) {
    return counted('AxiosCaller.nested', () => this.axios.nested(id));
  }

  @Post('axios-write')
  axiosWrite(@Body('id') id: string) {
    return counted('AxiosCaller.write', () => this.axios.write(id));
  }

  @Get('neighbour/:id')
  next(@Param('id') id: string) {
    return counted('NeighbourClient.read', () => this.neighbour.read(id));
  }
}
