import { setMaxListeners } from 'node:events';

/** An `AbortController` whose signal, which is costly, is made only if someone asks for it. */
export class Abort {
  aborted: boolean = false;
  reason: unknown = undefined;
  private controller: AbortController | undefined = undefined;
  private readonly listeners: ((reason: unknown) => void)[] = [];

  constructor(private readonly onListenerError: (error: unknown) => void) {}

  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      // One signal may serve all the requests of a body, and Node warns of a leak past ten.
      setMaxListeners(0, this.controller.signal);
      if (this.aborted) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  addListener(listener: (reason: unknown) => void): void {
    if (this.aborted) listener(this.reason);
    else this.listeners.push(listener);
  }

  abort(reason: unknown): void {
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.listeners.splice(0)) {
      try {
        listener(reason);
      } catch (error) {
        this.onListenerError(error);
      }
    }
    this.controller?.abort(reason);
  }
}
