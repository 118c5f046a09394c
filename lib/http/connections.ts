import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Agent as HttpsAgent } from 'node:https';
import type { Socket } from 'node:net';
import { Agent, buildConnector, type Dispatcher } from 'undici';
import type { Service } from '../services/service.js';

/** The connections of one application. Each service has its own, with its own TLS options. */
@Injectable()
export class Connections implements OnApplicationShutdown {
  private readonly dispatchers = new Map<Service | undefined, Agent>();
  private readonly httpsAgents = new Map<Service, HttpsAgent>();
  /** Undici does not end these when it is destroyed, and they would keep the process alive. */
  private readonly connecting = new Set<Socket>();

  /** With no service: for a host that a redirect leads to. */
  dispatcherFor(service: Service | undefined): Dispatcher {
    let dispatcher = this.dispatchers.get(service);
    if (dispatcher === undefined) {
      const connect = this.connectorFor(service);
      // The command's timeout is the only one on a reply.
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
    for (const socket of this.connecting) socket.destroy(new Error('The application has closed'));
  }

  private connectorFor(service: Service | undefined): buildConnector.connector {
    const connect = buildConnector({ ...service?.settings.tls });
    return (options, callback) => {
      const socket = connect(options, (...result) => {
        this.connecting.delete(socket);
        callback(...result);
      }) as unknown as Socket;
      this.connecting.add(socket);
    };
  }
}
