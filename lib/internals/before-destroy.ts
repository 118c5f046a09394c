import { NestApplicationContext, type ModulesContainer } from '@nestjs/core';

type Step = (signal: string | undefined) => Promise<void>;

/** The protected members that every kind of Nest application closes through, in this order. */
interface Closing {
  readonly container: { getModules(): ModulesContainer };
  callDestroyHook: (this: Closing) => Promise<void>;
  callBeforeShutdownHook: (this: Closing, signal?: string) => Promise<void>;
}

const steps = new WeakMap<ModulesContainer, Step>();
let isInstalled = false;

/**
 * Runs `step` when this application closes, before any `onModuleDestroy` hook. Nest has no hook
 * there, and tells only the next phase which signal came, so the destroy hooks are put off until
 * the start of that phase. Other applications in the process close as they always do.
 */
export function beforeDestroyHooks(modules: ModulesContainer, step: Step): void {
  steps.set(modules, step);
  if (isInstalled) return;
  isInstalled = true;

  const prototype = NestApplicationContext.prototype as unknown as Closing;
  const { callDestroyHook, callBeforeShutdownHook } = prototype;
  prototype.callDestroyHook = async function (): Promise<void> {
    if (!steps.has(this.container.getModules())) await callDestroyHook.call(this);
  };
  prototype.callBeforeShutdownHook = async function (signal?: string): Promise<void> {
    const first = steps.get(this.container.getModules());
    if (first !== undefined) {
      await first(signal);
      await callDestroyHook.call(this);
    }
    await callBeforeShutdownHook.call(this, signal);
  };
}
