import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import axios from 'axios';
import { Batched, Resilient } from 'nestjs-breakwater';

export const TOKEN = 'Bearer dummy-secret-token';

export const never = () => new Promise<never>(() => {});

/** A protected service for handlers that carry no decorator of ours. */
@Injectable()
export class Upstream {
  runs = 0;
  readonly batches: number[][] = [];

  @Resilient({ circuitBreaker: { force: 'open' } })
  async refused(): Promise<string> {
    return 'never';
  }

  @Resilient({ circuitBreaker: { force: 'open' }, fallback: () => 'spare' })
  async degraded(): Promise<string> {
    return 'real';
  }

  @Resilient({ timeout: 20 })
  async slow(): Promise<string> {
    return never();
  }

  @Resilient({ timeout: '20s' })
  async withToken(url: string): Promise<string> {
    return (await axios.get(url, { headers: { authorization: TOKEN }, proxy: false })).data;
  }

  @Resilient({ cache: { scope: 'request' } })
  async cached(): Promise<number> {
    return ++this.runs;
  }

  @Batched({ method: 'doubleAll' })
  async double(n: number): Promise<number> {
    return n * 2;
  }

  @Resilient()
  async doubleAll(list: number[]): Promise<number[]> {
    this.batches.push(list);
    return list.map((n) => n * 2);
  }

  /** Two equal numbers within a request scope, and two different ones outside. */
  async twice(): Promise<number[]> {
    return [await this.cached(), await this.cached()];
  }
}

/** Asks the URL that the request names or, without one, an open circuit. */
@Injectable()
export class UpstreamGuard implements CanActivate {
  constructor(private readonly upstream: Upstream) {}

  async canActivate(context: ExecutionContext) {
    const input = context.getArgByIndex(context.getType() === 'ws' ? 1 : 0);
    const { url } = input.query ?? input;
    return Boolean(await (url ? this.upstream.withToken(url) : this.upstream.refused()));
  }
}

export const CIRCUIT_OPEN = {
  statusCode: 503,
  error: 'Service Unavailable',
  message: 'The service is temporarily unavailable',
  code: 'CIRCUIT_OPEN',
};

export const errorsIn = (logs: string[]) => logs.filter((line) => line.startsWith('error'));
