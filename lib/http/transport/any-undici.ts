import { util, type Dispatcher } from 'undici';
import type { AnyDispatcher } from './exchange.js';

type Handler = Dispatcher.DispatchHandler;

/** What undici 7 gives a handler, over the callbacks of undici 6. */
class Controller implements Dispatcher.DispatchController {
  aborted: boolean = false;
  paused: boolean = false;
  reason: Error | null = null;
  onAbort: (reason: Error) => void = () => {};
  onResume: () => void = () => {};

  abort(reason: Error): void {
    this.aborted = true;
    this.reason = reason;
    this.onAbort(reason);
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    if (!this.paused) return;
    this.paused = false;
    this.onResume();
  }
}

function withBothInterfaces(handler: Handler): Handler {
  const controller = new Controller();
  return {
    onRequestStart: (...args) => handler.onRequestStart!(...args),
    onResponseStart: (...args) => handler.onResponseStart!(...args),
    onResponseData: (...args) => handler.onResponseData!(...args),
    onResponseEnd: (...args) => handler.onResponseEnd!(...args),
    onResponseError: (...args) => handler.onResponseError!(...args),
    onConnect(abort) {
      controller.onAbort = abort;
      handler.onRequestStart!(controller, undefined);
    },
    onHeaders(status, raw, resume, text) {
      controller.onResume = resume;
      handler.onResponseStart!(controller, status, util.parseHeaders(raw), text);
      return true;
    },
    onData(chunk) {
      handler.onResponseData!(controller, chunk);
      return !controller.paused;
    },
    onComplete: () => handler.onResponseEnd!(controller, {}),
    onError: (error) => handler.onResponseError!(controller, error),
  };
}

/**
 * Wraps a dispatcher that we did not make. It may be of undici 6, as Node 20's global one is, which
 * calls other methods of a handler. Its timeouts on a reply give way to ours.
 */
export function ofAnyUndici(dispatcher: AnyDispatcher): AnyDispatcher {
  return {
    dispatch: (request, handler) =>
      dispatcher.dispatch(
        { ...request, headersTimeout: 0, bodyTimeout: 0 },
        withBothInterfaces(handler),
      ),
  };
}
