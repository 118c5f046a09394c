import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { AxiosRequestConfig } from 'axios';
import http from 'node:http';
import https from 'node:https';
import type { Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';
import { RenewingPools } from '../transport/renewing.js';
import { tlsOptionsFor } from '../transport/tls.js';

/** Node sets this on every agent, though only the type of the HTTPS one has it. */
type Agent = http.Agent & { readonly options?: https.AgentOptions & { proxyEnv?: unknown } };

function moduleFor({ origin }: Address): typeof http | typeof https {
  return origin.startsWith('https:') ? https : http;
}

export function agentOptionFor(address: Address): 'httpAgent' | 'httpsAgent' {
  return moduleFor(address) === https ? 'httpsAgent' : 'httpAgent';
}

/** The user's agent, if the request is to use it. A service's `tls` outranks it. */
export function usersAgentFor(
  service: Service,
  address: Address,
  config: AxiosRequestConfig,
): Agent | undefined {
  const module = moduleFor(address);
  if (module === https && service.settings.tls !== undefined) return undefined;
  const global: Agent = module.globalAgent;
  const isStock = global.constructor === module.Agent && !global.options?.proxyEnv;
  return (config[agentOptionFor(address)] as Agent | undefined) || (isStock ? undefined : global);
}

/** @param prefix Node names an agent's pools `host:port:...`. */
export function closeIdleSockets(agent: Agent, prefix: string = ''): void {
  for (const [name, sockets = []] of Object.entries(agent.freeSockets ?? {}))
    if (name.startsWith(prefix)) for (const socket of sockets.slice()) socket.destroy();
}

/** The agents of `HttpService` requests to named services, where the user has given none. */
@Injectable()
export class Agents implements OnApplicationShutdown {
  private readonly byService = new Map<Service, RenewingPools<Agent>>();

  poolsOf(service: Service): RenewingPools<Agent> {
    let pools = this.byService.get(service);
    if (pools === undefined) {
      pools = new RenewingPools<Agent>(service, {
        open(address) {
          const { Agent, globalAgent } = moduleFor(address);
          return new Agent({
            ...(globalAgent as Agent).options,
            ...tlsOptionsFor(service, address),
            keepAlive: true,
          });
        },
        retire(agent) {
          agent.maxFreeSockets = 0;
          closeIdleSockets(agent);
        },
      });
      this.byService.set(service, pools);
    }
    return pools;
  }

  onApplicationShutdown(): void {
    for (const pools of this.byService.values()) pools.retireAll();
  }
}
