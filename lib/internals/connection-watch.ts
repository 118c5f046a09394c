import http, { type Agent, type ClientRequest } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { AxiosRequestConfig } from 'axios';

/** What Node asks of an agent, beyond its published type. */
interface WorkingAgent extends Agent {
  readonly options?: { proxyEnv?: unknown };
  addRequest(request: ClientRequest, ...rest: unknown[]): void;
}

/** Axios does not say whether a request has its connection yet, but the agent sees the request. */
export class ConnectionWatch {
  private request: ClientRequest | undefined = undefined;

  /** Puts itself in front of the agent that the config's URL needs. */
  constructor(config: AxiosRequestConfig) {
    const [option, { globalAgent }] = config.url!.startsWith('https:')
      ? (['httpsAgent', https] as const)
      : (['httpAgent', http] as const);
    const agent = (config[option] || globalAgent) as WorkingAgent;
    // Axios copies such an agent once for each that it sees, which would be once a request.
    if (agent.options?.proxyEnv) return;
    const addRequest: WorkingAgent['addRequest'] = (request, ...rest) => {
      // Any later one follows a redirect, so the first has arrived.
      this.request ??= request;
      agent.addRequest(request, ...rest);
    };
    config[option] = new Proxy(agent, {
      get: (_, name): unknown => (name === 'addRequest' ? addRequest : Reflect.get(agent, name)),
    });
  }

  stopConnecting(error: Error): void {
    const socket = this.request?.socket as (Socket & { secureConnecting?: boolean }) | undefined;
    if (socket?.connecting || socket?.secureConnecting) this.request!.destroy(error);
  }
}
