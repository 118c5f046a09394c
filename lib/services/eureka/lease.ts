import type { Timer } from '../../engine/index.js';
import type { DiscoveryHost } from '../discovery.js';
import { requireSuccess, type EurekaServers } from './eureka-servers.js';
import type { EurekaReply } from './exchange.js';
import type { OwnInstance } from './own-instance.js';

const FIRST_RETRY = 1000;
/** At shutdown: first for a registration that is on its way, and then for the cancellation. */
const REGISTRATION_GRACE = 1000;
const CANCEL_TIMEOUT = 2000;

/** Colons stay as they are, as the Java client sends them. */
function segment(text: string): string {
  return encodeURIComponent(text).replaceAll('%3A', ':');
}

function isKnown(reply: EurekaReply): boolean {
  if (reply.status === 404) return false;
  requireSuccess(reply);
  return true;
}

/** Keeps one instance registered, whatever happens to the servers, until it is cancelled. */
export class Lease {
  private readonly appPath: string;
  private readonly path: string;
  private readonly renewals = new AbortController();
  private registration: Promise<void> | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private isRegistered: boolean = false;
  private isStopped: boolean = false;
  private failures: number = 0;

  constructor(
    readonly instance: OwnInstance,
    private readonly interval: number,
    private readonly servers: EurekaServers,
    private readonly host: DiscoveryHost,
  ) {
    this.appPath = `apps/${segment(instance.app)}`;
    this.path = `${this.appPath}/${segment(instance.id)}`;
    void this.renew();
  }

  async cancel(closed: AbortSignal): Promise<void> {
    const { clock, log } = this.host;
    // A registration that overtook the cancellation would leave a dead instance listed.
    this.isStopped = true;
    const grace = clock.setBackgroundTimer(() => this.stop(), REGISTRATION_GRACE);
    await this.registration?.catch(() => {});
    grace.cancel();
    this.stop();

    // Only the server that holds the lease ends the wait early.
    let isUnknown = false;
    const read = (reply: EurekaReply): void => {
      isUnknown ||= reply.status === 404;
      requireSuccess(reply);
    };
    try {
      const question = { method: 'DELETE', path: this.path, read } as const;
      await this.servers.askAtOnce(question, CANCEL_TIMEOUT, closed);
      log.log(`Deregistered ${this.instance.app} from Eureka`);
    } catch (error) {
      if (isUnknown || !this.isRegistered) return;
      log.warn(`Could not deregister, so the lease will run out. ${(error as Error).message}`);
    }
  }

  stop(): void {
    this.isStopped = true;
    this.timer?.cancel();
    this.renewals.abort();
  }

  private async renew(): Promise<void> {
    const { clock, log } = this.host;
    let delay = this.interval;
    try {
      if (this.isRegistered) this.isRegistered = await this.heartbeat();
      if (this.isStopped) return;
      if (!this.isRegistered) await (this.registration = this.register());
      else if (this.failures > 0) log.log('Eureka takes heartbeats again');
      this.failures = 0;
    } catch (error) {
      if (this.failures === 0 && !this.isStopped) {
        const what = this.isRegistered ? 'send a heartbeat' : 'register';
        log.warn(`Could not ${what}, and will keep trying. ${(error as Error).message}`);
      }
      delay = Math.min(delay, FIRST_RETRY * 2 ** this.failures++);
    }
    if (!this.isStopped) this.timer = clock.setBackgroundTimer(() => void this.renew(), delay);
  }

  private heartbeat(): Promise<boolean> {
    const path = `${this.path}?status=UP&lastDirtyTimestamp=${this.instance.changedAt}`;
    return this.servers.askInTurn({ method: 'PUT', path, read: isKnown }, this.renewals.signal);
  }

  private async register(): Promise<void> {
    const { app, origin, record } = this.instance;
    await this.servers.askInTurn(
      { method: 'POST', path: this.appPath, body: { instance: record }, read: requireSuccess },
      this.renewals.signal,
    );
    this.isRegistered = true;
    this.host.log.log(`Registered with Eureka as ${app} at ${origin}`);
  }
}
