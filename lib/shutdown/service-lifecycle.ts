import {
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type OnModuleDestroy,
  type OnModuleInit,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { AddressInfo, Server } from 'node:net';
import { from, lastValueFrom, of, timeout, type Subscription } from 'rxjs';
import { Engine } from '../engine/index.js';
import { ServiceDirectory } from '../services/service-directory.js';

/** In real time, since nobody advances a manual clock while the application closes. */
const LONGEST_DRAIN = 10_000;

/** Joins the registry once the application listens, and leaves it before the application stops. */
@Injectable()
export class ServiceLifecycle
  implements
    OnModuleInit,
    OnApplicationBootstrap,
    OnModuleDestroy,
    BeforeApplicationShutdown,
    OnApplicationShutdown
{
  private awaitingListen: Subscription | undefined = undefined;

  constructor(
    private readonly directory: ServiceDirectory,
    private readonly engine: Engine,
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

  async onModuleDestroy(): Promise<void> {
    this.awaitingListen?.unsubscribe();
    await this.directory.session?.withdraw();
  }

  async beforeApplicationShutdown(): Promise<void> {
    if (this.directory.session === undefined && this.directory.all.length === 0) return;
    const drained = from(this.engine.whenIdle());
    await lastValueFrom(drained.pipe(timeout({ first: LONGEST_DRAIN, with: () => of(undefined) })));
  }

  async onApplicationShutdown(): Promise<void> {
    for (const { refresher } of this.directory.all) refresher?.stop();
    await this.directory.session?.close();
  }
}
