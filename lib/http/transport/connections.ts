import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { Socket } from 'node:net';
import { buildConnector, Pool } from 'undici';
import type { Address } from '../../services/instance.js';
import type { Service } from '../../services/service.js';
import { RenewingPools } from './renewing.js';
import { tlsOptionsFor } from './tls.js';

/** The connections of one application. Each service has its own, with its own TLS options. */
@Injectable()
export class Connections implements OnApplicationShutdown {
  private readonly byService = new Map<Service, RenewingPools<Pool>>();
  /** Retired ones too, until their last request ends. */
  private readonly open = new Set<Pool>();
  /** Undici does not end these when it is destroyed, and they would keep the process alive. */
  private readonly connecting = new Set<Socket>();
  private closed: boolean = false;

  poolsOf(service: Service): RenewingPools<Pool> {
    let pools = this.byService.get(service);
    if (pools === undefined) {
      pools = new RenewingPools(service, {
        open: (address) => this.openPool(service, address),
        retire: (pool) => pool.close(() => this.open.delete(pool)),
      });
      this.byService.set(service, pools);
    }
    return pools;
  }

  async onApplicationShutdown(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.open].map((pool) => pool.destroy()));
    for (const socket of this.connecting) socket.destroy(new Error('The application has closed'));
  }

  private openPool(service: Service, address: Address): Pool {
    const connect = this.connectorFor(service, address);
    // The command's timeout and `idleTimeout` are the only ones on a reply.
    const pool = new Pool(address.origin, { connect, headersTimeout: 0, bodyTimeout: 0 });
    this.open.add(pool);
    if (this.closed) void pool.destroy();
    return pool;
  }

  private connectorFor(service: Service, address: Address): buildConnector.connector {
    const connect = buildConnector(tlsOptionsFor(service, address));
    return (options, callback) => {
      const socket = connect(options, (...result) => {
        this.connecting.delete(socket);
        callback(...result);
      }) as unknown as Socket;
      this.connecting.add(socket);
    };
  }
}
