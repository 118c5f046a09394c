import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Agent as HttpsAgent } from 'node:https';
import { Agent, type Dispatcher } from 'undici';
import type { Service } from '../services/service.js';

/** The connections of one application. Each service has its own, with its own TLS options. */
@Injectable()
export class Connections implements OnApplicationShutdown {
  private readonly dispatchers = new Map<Service | undefined, Agent>();
  private readonly httpsAgents = new Map<Service, HttpsAgent>();

  /** With no service: for a host that a redirect leads to. */
  dispatcherFor(service: Service | undefined): Dispatcher {
    let dispatcher = this.dispatchers.get(service);
    if (dispatcher === undefined) {
      // The command's timeout is the only one.
      const connect = { ...service?.settings.tls };
      dispatcher = new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 });
      this.dispatchers.set(service, dispatcher);
    }
    return dispatcher;
  }

  /** For axios, if the service has TLS options. */
  httpsAgentFor(service: Service): HttpsAgent | undefined {
    const { tls } = service.settings;
    if (tls !== undefined && !this.httpsAgents.has(service))
      this.httpsAgents.set(service, new HttpsAgent({ ...tls, keepAlive: true, timeout: 5000 }));
    return this.httpsAgents.get(service);
  }

  async onApplicationShutdown(): Promise<void> {
    for (const agent of this.httpsAgents.values()) agent.destroy();
    await Promise.all([...this.dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }
}
