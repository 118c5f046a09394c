import {
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { Server } from 'node:net';
import type { Server as HttpServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { Engine, SystemClock } from '../engine/index.js';
import { beforeDestroyHooks } from '../internals/before-destroy.js';
import { gracePeriod, shutDownTerminus } from '../internals/terminus-modules.js';
import { Mistakes } from '../options/mistakes.js';
import { ModuleSettings } from '../options/module-settings.js';
import { Countdown } from './countdown.js';
import { DrainingServer } from './draining-server.js';
import { ServiceLifecycle } from './service-lifecycle.js';
import { shutdownSchema } from './shutdown-options.js';

const DEFAULT_TIMEOUT = 10_000;
/** The real time that a test's app waits by default, since nobody may advance its clock. */
const MANUAL_CLOCK_TIMEOUT = 250;
/** How long an idle connection stays open for a request that is already on its way. */
const LINGER = 100;
const POLL_INTERVAL = 5;

/** Lets running work finish before the application's `onModuleDestroy` hooks take away what it needs. */
@Injectable()
export class GracefulShutdown
  implements OnModuleInit, BeforeApplicationShutdown, OnApplicationShutdown
{
  private readonly delay: number;
  private readonly timeout: number | undefined;
  private readonly isRealTime: boolean;
  private server: DrainingServer | undefined = undefined;
  private draining: Promise<void> | undefined = undefined;
  private timeLeft: Countdown | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    private readonly host: HttpAdapterHost,
    private readonly modules: ModulesContainer,
    private readonly services: ServiceLifecycle,
    settings: ModuleSettings,
    mistakes: Mistakes,
  ) {
    const given = settings.unchecked.shutdown;
    const options = mistakes.parse('ResilienceModule shutdown', v.optional(shutdownSchema), given);
    this.delay = options?.delay ?? 0;
    this.timeout = options?.timeout;
    this.isRealTime = engine.clock instanceof SystemClock;
    beforeDestroyHooks(modules, (signal) => (this.draining ??= this.drain(signal)));
  }

  get hasBegun(): boolean {
    return this.draining !== undefined;
  }

  onModuleInit(): void {
    const server: unknown = this.host.httpAdapter?.getHttpServer();
    if (server instanceof Server) this.server = new DrainingServer(server as HttpServer);
    this.draining = undefined;
  }

  /** Nest closes the server next, and waits for its connections. Downloads get the time that is left. */
  beforeApplicationShutdown(): void {
    this.server?.closeBusyConnections();
    void this.timeLeft?.over.then(() => this.server?.closeAllConnections());
  }

  onApplicationShutdown(): void {
    this.timeLeft?.cancel();
    this.server?.release();
  }

  private async drain(signal: string | undefined): Promise<void> {
    const { clock, log } = this.engine;
    const servesUntil = clock.now() + Math.max(this.delay, gracePeriod(this.modules, signal));
    this.server?.turnCallersAway(() => Math.max(0, servesUntil - clock.now()));
    await Promise.all([
      shutDownTerminus(this.modules, signal),
      this.services.withdraw(),
      this.delay > 0 && new Countdown(clock, this.delay).over,
    ]);

    await this.server?.stopAccepting();
    const timeout = this.timeout ?? DEFAULT_TIMEOUT;
    const realTimeout = this.isRealTime ? timeout : (this.timeout ?? MANUAL_CLOCK_TIMEOUT);
    const timeLeft = (this.timeLeft = new Countdown(clock, timeout, realTimeout));
    const unfinished = await this.waitForWork(timeLeft);
    timeLeft.letProcessExit();
    if (unfinished === undefined) return;
    log.warn(
      `Shutting down with ${unfinished} still running: shutdown.timeout (${timeout} ms) has passed`,
    );
  }

  /**
   * Gives what was still running when the time was up. It looks between turns of the event loop, so
   * a job that makes one call after another is not taken for idle between two of them.
   */
  private async waitForWork(timeLeft: Countdown): Promise<'requests' | 'calls' | undefined> {
    const { server, engine } = this;
    const waitWhile = async (isBusy: () => boolean | undefined): Promise<void> => {
      while (!timeLeft.isOver && isBusy()) await sleep(POLL_INTERVAL);
    };
    const lingersUntil = engine.clock.now() + (this.isRealTime ? LINGER : 0);
    await waitWhile(
      () =>
        server?.hasRunningRequests ||
        (engine.clock.now() < lingersUntil && server?.hasIdleConnections),
    );
    server?.closeIdleConnections();
    await waitWhile(() => server?.hasRunningRequests || engine.running > 0);
    return server?.hasRunningRequests ? 'requests' : engine.running > 0 ? 'calls' : undefined;
  }
}
