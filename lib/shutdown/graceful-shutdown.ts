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
import { describeError, Engine, SystemClock } from '../engine/index.js';
import { beforeDestroyHooks } from '../internals/before-destroy.js';
import { gracePeriod, shutDownTerminus } from '../internals/terminus-modules.js';
import { Mistakes } from '../options/mistakes.js';
import { ModuleSettings } from '../options/module-settings.js';
import { Countdown } from './countdown.js';
import { DesertedRequests } from './deserted-requests.js';
import { DrainingServer } from './draining-server.js';
import { ServiceLifecycle } from './service-lifecycle.js';
import { shutdownSchema } from './shutdown-options.js';

const DEFAULT_TIMEOUT = 10_000;
/** The real time that a test's app waits by default, since nobody may advance its clock. */
const MANUAL_CLOCK_TIMEOUT = 250;
/** How long an idle connection stays open for a request that is already on its way. */
const LINGER = 100;
/** How long it goes on waiting for calls that begin after those that were running. */
const FOLLOW_UP = 1000;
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
    const deserted = new DesertedRequests(this.timeout ?? DEFAULT_TIMEOUT);
    if (server instanceof Server) this.server = new DrainingServer(server as HttpServer, deserted);
    this.draining = undefined;
  }

  /** Nest closes the server next, and waits for its connections. Downloads get the time that is left. */
  async beforeApplicationShutdown(): Promise<void> {
    this.server?.closeBusyConnections();
    void this.timeLeft?.over.then(() => this.server?.closeAllConnections());
    // The hooks have stopped the pollers, whose last calls still need our connections.
    await this.waitForInFlight();
  }

  onApplicationShutdown(): void {
    this.timeLeft?.cancel();
    this.timeLeft = undefined;
    this.server?.release();
  }

  private async drain(signal: string | undefined): Promise<void> {
    const { clock, log } = this.engine;
    const servesUntil = clock.now() + Math.max(this.delay, gracePeriod(this.modules, signal));
    this.server?.turnCallersAway(() => Math.max(0, servesUntil - clock.now()));
    await Promise.all([
      shutDownTerminus(this.modules, signal),
      // A registry's fault must cost neither the running work nor the application's hooks.
      this.services
        .withdraw()
        .catch((error) => log.warn(`Could not leave the registry: ${describeError(error)}`)),
      this.delay > 0 && new Countdown(clock, this.delay).over,
    ]);

    await this.server?.stopAccepting();
    const timeout = this.timeout ?? DEFAULT_TIMEOUT;
    const realTimeout = this.isRealTime ? timeout : (this.timeout ?? MANUAL_CLOCK_TIMEOUT);
    const timeLeft = (this.timeLeft = new Countdown(clock, timeout, realTimeout));
    const unfinished = await this.waitForWork();
    timeLeft.letProcessExit();
    if (unfinished === undefined) return;
    log.warn(
      `Shutting down with ${unfinished} still running: shutdown.timeout (${timeout} ms) has passed`,
    );
  }

  /** Gives what was still running when the time was up. */
  private async waitForWork(): Promise<'requests' | 'calls' | undefined> {
    const { server, engine } = this;
    const linger = new Countdown(engine.clock, this.isRealTime ? LINGER : 0);
    await this.waitWhile(
      () => server?.hasRunningRequests || (!linger.isOver && server?.hasIdleConnections),
    );
    linger.cancel();
    server?.closeIdleConnections();
    if (!(await this.waitWhile(() => server?.hasRunningRequests))) return 'requests';
    if (!(await this.waitForInFlight())) return 'calls';

    // A job's next step gets its chance. A poller never ends, so this wait has a limit of its own.
    const followUp = new Countdown(engine.clock, FOLLOW_UP);
    let ended = true;
    while (ended && engine.inFlight.count > 0 && !followUp.isOver)
      ended = await this.waitForInFlight();
    followUp.cancel();
    return ended ? undefined : 'calls';
  }

  /** Waits for the calls and messages that are running now, and for no later ones. */
  private waitForInFlight(): Promise<boolean> {
    const { inFlight } = this.engine;
    this.engine.inFlight = { count: 0 };
    return this.waitWhile(() => inFlight.count > 0);
  }

  /**
   * Returns false if the time ran out. It looks between turns of the event loop, so a job that makes
   * one call after another is not taken for idle between two of them.
   */
  private async waitWhile(isBusy: () => boolean | undefined): Promise<boolean> {
    while (isBusy()) {
      if (this.timeLeft?.isOver !== false) return false;
      await sleep(POLL_INTERVAL);
    }
    return true;
  }
}
