// To explore further: PROPERTY_RUNS=2000 PROPERTY_SEED=7 npx vitest run interleavings
/* oxlint-disable vitest/no-standalone-expect -- a Trial checks each scenario of the test below */
import { Test } from '@nestjs/testing';
import fc from 'fast-check';
import { ResilienceService, type BulkheadOptions } from 'nestjs-breakwater';
import { ManualClock, ResilienceTestingModule } from 'nestjs-breakwater/testing';
import { getEventListeners } from 'node:events';
import { expect, it } from 'vitest';
import { recordingLogger } from '../support/app.js';
import {
  allOptions,
  coreOptions,
  KEYS,
  scenarios,
  type CallSpec,
  type Key,
  type Scenario,
  type Step,
} from './scenarios.js';
import { times, watch } from './support.js';
import { dependency, GROUPS, World, type Call } from './world.js';

const numRuns = Number(process.env.PROPERTY_RUNS ?? 60);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

class Trial {
  private readonly world: World;
  /** A lowered cap does not stop work that is running, so the highest so far is the bound. */
  private readonly caps = new Map<string, number>();
  private readonly everPartitioned = new Set<Key>();
  private repartitionings = 0;

  constructor(
    private readonly resilience: ResilienceService,
    private readonly clock: ManualClock,
    find: ConstructorParameters<typeof World>[2],
  ) {
    this.world = new World(resilience, clock, find);
    this.world.onBody = (call) => this.checkCap(call);
  }

  async play({ initial, steps }: Scenario) {
    try {
      KEYS.forEach((key, index) => this.resilience.command(key).configure(initial[index]!));
      for (const step of steps) await this.take(step);
      await this.drain();
      this.checkBooks();
      await this.checkRecovery();
      expect(this.world.faults).toEqual([]);
    } finally {
      this.world.end();
    }
  }

  private take(step: Step): unknown {
    const { world, clock, resilience } = this;
    this.noteCaps();
    switch (step.do) {
      case 'call':
        return times(step.copies, () => watch(world.start(step.spec)));
      case 'advance':
        return clock.advance(step.time);
      case 'stall':
        return clock.stall(step.time);
      case 'cancel':
        return world.calls.at(-step.index)?.controller.abort();
      case 'force':
        return resilience.command(step.key).force(step.state);
      case 'reset':
        return resilience.command(step.key).reset();
      case 'evict':
        return resilience.command(step.key).evict(1);
      case 'configure':
        if ('partitionBy' in step.options) this.repartitionings++;
        // Queued calls start while `configure` is still running.
        this.noteCap(step.key, step.options.bulkhead as BulkheadOptions | undefined);
        return resilience.command(step.key).configure(step.options);
    }
  }

  private noteCaps() {
    for (const key of KEYS) {
      const { bulkhead, partitionBy } = this.resilience.command(key).options;
      this.noteCap(key, bulkhead as BulkheadOptions);
      if (partitionBy) this.everPartitioned.add(key);
    }
  }

  private noteCap(key: Key, bulkhead: BulkheadOptions | undefined) {
    const cap = Number(bulkhead?.maxConcurrent ?? 0);
    this.caps.set(GROUPS[key], Math.max(this.caps.get(GROUPS[key]) ?? 0, cap));
  }

  /** Nested calls may borrow slots, so the cap is checked on those that cannot have. */
  private checkCap({ key, tenant }: Call) {
    this.noteCaps();
    const isPartitioned = this.everPartitioned.has(key);
    const rivals = [...this.world.running].filter(({ call, attempt }) => {
      const sameBulkhead = isPartitioned
        ? call.key === key && call.tenant === tenant
        : GROUPS[call.key] === GROUPS[key] && !this.everPartitioned.has(call.key);
      return sameBulkhead && !call.unsubscribed.has(attempt) && !borrows(call, call.parent);
    });
    // Turning `partitionBy` on or off gives a tenant another bulkhead while its old one drains.
    const bulkheads = isPartitioned ? 1 + this.repartitionings : 1;
    if (rivals.length > this.caps.get(GROUPS[key])! * bulkheads)
      this.world.faults.push(`${rivals.length} bodies ran at once in ${key}`);
  }

  private async drain() {
    for (let round = 0; round < 60 && (round === 0 || this.clock.pendingTimers > 0); round++)
      await this.clock.advance('1s');
  }

  private checkBooks() {
    const { calls, running } = this.world;
    expect(calls.filter(({ answers }) => answers !== 1)).toEqual([]);
    expect(
      calls.filter(
        ({ kind, controller }) =>
          kind === 'run' && getEventListeners(controller.signal, 'abort').length > 0,
      ),
    ).toEqual([]);
    expect([running.size, this.clock.pendingTimers]).toEqual([0, 0]);
    for (const key of KEYS) {
      const { counts, active, overdue, queued } = this.resilience.command(key).stats();
      const { fallbackSuccess: _, fallbackFailure: __, ...outcomes } = counts;
      const counted = Object.values(outcomes).reduce((sum, count) => sum + count);
      expect(counted).toBe(calls.filter((call) => call.key === key).length);
      expect({ active, overdue, queued }).toEqual({ active: 0, overdue: 0, queued: 0 });
    }
  }

  /** Healthy calls close every circuit, and then find every slot free. */
  private async checkRecovery() {
    const { world, clock } = this;
    for (const key of KEYS) {
      const command = this.resilience.command(key);
      command.force(undefined);
      command.configure({ chaos: false, cache: false, rateLimit: false });
      await clock.advance('10s');
      for (const tenant of [1, 2]) {
        const healthy = (takes: number): CallSpec => ({
          key,
          tenant,
          kind: 'promise',
          timeout: undefined,
          hasFallback: false,
          attempts: [{ takes, ends: 'value', heedsAbort: true }],
          nested: [],
        });
        for (let trial = 0; trial < 3; trial++) await world.start(healthy(0));
        const { bulkhead } = command.options;
        const room = bulkhead ? Math.min(bulkhead.maxConcurrent, bulkhead.adaptive ? 2 : 4) : 4;
        const together = times(room, () => watch(world.start(healthy(1))));
        expect(world.running.size).toBe(room);
        await clock.advance(1);
        expect(together.filter(({ value }) => !value)).toEqual([]);
      }
      if (!command.options.partitionBy) expect(command.state).toBe('closed');
    }
  }
}

function borrows(call: Call, outer: Call | undefined): boolean {
  if (outer === undefined) return false;
  return GROUPS[outer.key] === GROUPS[call.key] || borrows(call, outer.parent);
}

async function play(scenario: Scenario) {
  const root = ResilienceTestingModule.forRoot({
    allowChaos: true,
    defaults: { bulkhead: { maxConcurrent: 2, abandonAfter: '1m' } },
  });
  const app = await Test.createTestingModule({ imports: [root], providers: KEYS.map(dependency) })
    .setLogger(recordingLogger().logger)
    .compile();
  await app.init();
  const trial = new Trial(app.get(ResilienceService), app.get(ManualClock), (key) => app.get(key));
  await trial.play(scenario);
  await app.close();
}

it.each([
  ['the core options', coreOptions],
  ['every policy', allOptions],
])(
  'with %s, each call ends once, the cap holds, nothing leaks and circuits recover',
  (_, options) =>
    fc.assert(fc.asyncProperty(scenarios(options), play), {
      seed,
      numRuns,
    }),
  numRuns * 1000,
);
