// Callers on bare sockets, since an HTTP client could not offer five times a fast server's capacity.
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const GIVE_UP_AFTER = 1000;

export interface Result {
  path: string;
  sentAt: number;
  endedAt: number;
  /** 0 if the caller gave up. */
  status: number;
}

export class Callers {
  private readonly idle: Socket[] = [];

  constructor(private readonly port: number) {}

  /** Each connection serves a request, so that the server has surely accepted it. */
  async openConnections(count: number) {
    const opened: Socket[] = [];
    while (opened.length < count) {
      await Promise.all(Array.from({ length: 50 }, () => this.get('/health', true)));
      opened.push(...this.idle.splice(0));
    }
    this.idle.push(...opened);
  }

  /** Every reply here is small enough to come in one piece. */
  get(path: string, keepAlive: boolean) {
    return new Promise<Result>((resolve) => {
      const sentAt = performance.now();
      const socket = (keepAlive && this.takeIdle()) || this.connect();
      const end = (reply?: Buffer) => {
        clearTimeout(timer);
        if (reply && keepAlive) this.idle.push(socket);
        else socket.destroy();
        const status = Number(reply?.toString('latin1', 9, 12) ?? 0);
        resolve({ path, sentAt, endedAt: performance.now(), status });
      };
      const timer = setTimeout(end, GIVE_UP_AFTER);
      socket.once('data', end).write(`GET ${path} HTTP/1.1\r\nHost: shop\r\n\r\n`);
    });
  }

  close() {
    for (const socket of this.idle.splice(0)) socket.destroy();
  }

  private takeIdle() {
    let socket = this.idle.pop();
    while (socket && !socket.writable) socket = this.idle.pop();
    return socket;
  }

  private connect() {
    // A caller whose connection fails gives up like any other.
    return connect({ port: this.port, host: '127.0.0.1', noDelay: true }).on('error', () => {});
  }
}

/** Calls `send` at random times, `rate` a second on average, whatever becomes of earlier calls. */
export async function openLoop(rate: number, duration: number, send: () => void) {
  const gap = () => (-Math.log(1 - Math.random()) * 1000) / rate;
  const start = performance.now();
  let due = gap();
  for (let now = 0; now < duration; now = performance.now() - start) {
    for (; due <= now; due += gap()) send();
    await sleep(1);
  }
}
