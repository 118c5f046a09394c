import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const running = new Set<ChildProcess>();

process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** A child process that cannot outlive the soak. An exit that nobody asked for fails the soak. */
export class Program<Order extends object, Report extends { type: string }> {
  private readonly child: ChildProcess;
  private readonly closed: Promise<string>;

  constructor(name: string, input: unknown, onReport: (report: Report) => void) {
    const path = fileURLToPath(new URL(`programs/${name}.js`, import.meta.url));
    const child = (this.child = fork(path, [JSON.stringify(input)], { execArgv: ['--expose-gc'] }));
    running.add(child);
    child.on('message', onReport);
    this.closed = once(child, 'close').then(([code, signal]) => {
      running.delete(child);
      const ending = signal ?? `code ${code}`;
      if (!child.killed) throw new Error(`${name} ended by itself, with ${ending}`);
      return ending;
    });
  }

  /** Gives the order, if any, and waits for the next report of that type. */
  next<Type extends Report['type']>(type: Type, order?: Order) {
    return new Promise<Extract<Report, { type: Type }>>((resolve) => {
      const listener = (report: Extract<Report, { type: Type }>) => {
        if (report.type !== type) return;
        this.child.off('message', listener);
        resolve(report);
      };
      this.child.on('message', listener);
      if (order) this.child.send(order);
    });
  }

  /** Resolves to how it ended, once all its reports are in. */
  end(signal: NodeJS.Signals) {
    this.child.kill(signal);
    return this.closed;
  }
}
