import { Injectable, type Provider } from '@nestjs/common';
import { Resilient, ResilienceService } from 'nestjs-breakwater';
import { createHook } from 'node:async_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { boot } from '../call-cost/contenders.js';
import { programInput } from '../harness.js';

function used() {
  gc!();
  gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** Services of ten protected methods each. */
function services(commands: number): Provider[] {
  return Array.from({ length: commands / 10 }, (_, index) => {
    @Injectable()
    class Service {}
    Object.defineProperty(Service, 'name', { value: `Service${index}` });
    for (let method = 0; method < 10; method++) {
      const descriptor = { value: async () => method, configurable: true };
      Resilient({ fallback: () => 0 })(Service.prototype, `method${method}`, descriptor);
      Object.defineProperty(Service.prototype, `method${method}`, descriptor);
    }
    return Service;
  });
}

const MEASURES = {
  async growth() {
    const resilience = (await boot({})).get(ResilienceService);
    const failure = new Error('failed');
    let calls = 0;
    const work = async () => (calls % 10 === 0 ? Promise.reject(failure) : calls);
    const usedAfter = async (total: number) => {
      const loop = async () => {
        while (calls++ < total) await resilience.run({ key: 'work', fallback: () => 0 }, work);
      };
      await Promise.all(Array.from({ length: 100 }, loop));
      return used();
    };
    return [await usedAfter(1e6), await usedAfter(1e7)];
  },

  async idle() {
    const resilience = (await boot({})).get(ResilienceService);
    // `process.getActiveResourcesInfo` would miss the timers that let the process exit.
    const timers = new Set<number>();
    createHook({
      init: (id, type) => type === 'Timeout' && timers.add(id),
      destroy: (id) => timers.delete(id),
    }).enable();
    const before = used();
    for (let index = 0; index < 2000; index++)
      await resilience.run({ key: `key${index}` }, () => 1);
    await setTimeout(100);
    await setImmediate();
    return [(used() - before) / resilience.commands().length, timers.size];
  },

  async boot(commands: number) {
    await (await boot({}, services(200))).close();
    const providers = services(commands);
    const start = performance.now();
    const app = await boot({}, providers);
    return [performance.now() - start, app.get(ResilienceService).commands().length];
  },
};

const { measure, size } = programInput<{ measure: keyof typeof MEASURES; size: number }>();
process.send!(await MEASURES[measure](size));
