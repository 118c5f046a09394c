import { Injectable } from '@nestjs/common';
import { ResilienceService, Resilient } from 'nestjs-breakwater';
import { redisFleet } from 'nestjs-breakwater/redis';
import { connect } from '../../programs/fleet/redis-server.js';
import { boot } from '../call-cost/contenders.js';

export interface FleetSpec {
  redisPort: number;
  name: string;
}

/** A Nest application with default options. In a fleet it has its own connection and shares. */
export async function bootReplica(work: () => Promise<unknown>, spec: FleetSpec | undefined) {
  @Injectable()
  class Service {
    @Resilient({ key: 'work', fallback: () => 'fallback', circuitBreaker: { shared: !!spec } })
    call(): Promise<unknown> {
      return work();
    }
  }
  const fleet = spec && redisFleet({ client: connect(spec.redisPort), name: spec.name });
  const app = await boot({ fleet }, [Service]);
  const service = app.get(Service);
  return { call: () => service.call(), command: app.get(ResilienceService).command('work') };
}

export async function bootReplicas(count: number, ...settings: Parameters<typeof bootReplica>) {
  const replicas = [];
  while (replicas.length < count) replicas.push(await bootReplica(...settings));
  return replicas;
}
