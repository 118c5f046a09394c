import {
  Injectable,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { AddressInfo, Server } from 'node:net';
import type { Subscription } from 'rxjs';
import { ServiceDirectory } from '../services/service-directory.js';

/** Joins the registry once the application listens, and leaves it before the application stops. */
@Injectable()
export class ServiceLifecycle
  implements OnModuleInit, OnApplicationBootstrap, OnApplicationShutdown
{
  private awaitingListen: Subscription | undefined = undefined;

  constructor(
    private readonly directory: ServiceDirectory,
    private readonly host: HttpAdapterHost,
  ) {}

  /** The boot does not wait for the lookups. Early calls do. */
  onModuleInit(): void {
    for (const { refresher } of this.directory.all) void refresher?.hurry();
  }

  onApplicationBootstrap(): void {
    const { session } = this.directory;
    if (session === undefined) return;
    if (!this.host.httpAdapter) return session.announce(undefined);
    this.awaitingListen = this.host.listen$.subscribe(() => {
      const server = this.host.httpAdapter.getHttpServer() as Server;
      const bound = server.address() as Partial<AddressInfo> | null;
      session.announce(bound?.port, bound?.address);
    });
  }

  async withdraw(): Promise<void> {
    this.awaitingListen?.unsubscribe();
    await this.directory.session?.withdraw();
  }

  async onApplicationShutdown(): Promise<void> {
    for (const { refresher } of this.directory.all) refresher?.stop();
    await this.directory.session?.close();
  }
}
