// To explore further: PROPERTY_RUNS=2000 PROPERTY_SEED=7 npx vitest run principle
import { HttpModule, HttpService } from '@nestjs/axios';
import { Controller, Get, Injectable } from '@nestjs/common';
import { AxiosError, type InternalAxiosRequestConfig } from 'axios';
import fc from 'fast-check';
import { Batched, Resilient, ResilienceService } from 'nestjs-breakwater';
import { ManualClock } from 'nestjs-breakwater/testing';
import { defer, firstValueFrom, Observable } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { boom, track } from '../core/helpers.js';
import { startApp } from '../support/app.js';
import { expected, programs, type Program } from './programs.js';

const numRuns = Number(process.env.PROPERTY_RUNS ?? 150);
const seed = Number(process.env.PROPERTY_SEED ?? 1);
const PATIENT = '1m';

/** Runs programs against a dependency that lives on the manual clock. */
@Injectable()
class Runner {
  sent: string[] = [];
  faults: string[] = [];
  round = 0;
  private readonly promises = new Map<string, Promise<unknown>>();

  constructor(
    private readonly resilience: ResilienceService,
    private readonly http: HttpService,
    private readonly clock: ManualClock,
  ) {}

  async run(program: Program, at: string): Promise<unknown> {
    const { resilience } = this;
    const body = () => this.run((program as { body: Program }).body, at);
    switch (program.do) {
      case 'send':
        return this.send([at], program.takes, program.fails);
      case 'sleep':
        return this.clock.sleep(program.takes);
      case 'throw':
        return boom();
      case 'spin':
        return this.spin();
      case 'share':
        return this.share(program.by, program.key);
      case 'batch':
        return this.one(at);
      case 'loop':
        return this.run({ do: 'then', first: program.body, second: program.body }, at);
      case 'unawaited':
        return void resilience.run(
          { key: 'unawaited', timeout: PATIENT, fallback: () => {} },
          body,
        );
      case 'call':
        return resilience.run({ key: 'call', timeout: PATIENT }, body);
      case 'stream':
        return firstValueFrom(this.stream(body));
      case 'retry':
        return resilience.run({ key: 'retry', timeout: PATIENT, retry: { delay: 10 } }, body);
      case 'fallback':
        return resilience.run(
          { key: 'fallback', timeout: program.timeout, fallback: () => this.clock.sleep(2) },
          body,
        );
    }
    const first = this.run(program.first, `${at}a`);
    const second = () => this.run(program.second, `${at}b`);
    return program.do === 'all' ? Promise.all([first, second()]) : first[program.do](second);
  }

  share(by: 'promise' | 'cache', key: number) {
    const name = `shared ${by} ${key} ${this.round}`;
    if (by === 'cache') return this.cached(name);
    if (!this.promises.has(name)) this.promises.set(name, this.send([name], 150));
    return this.promises.get(name)!;
  }

  @Resilient({ timeout: PATIENT, cache: { keyBy: (name: string) => name, ttl: '1h' } })
  async cached(name: string) {
    return this.send([name], 150);
  }

  @Batched({ method: 'many', scope: 'app' })
  async one(_path: string): Promise<string> {
    return boom();
  }

  @Resilient({ timeout: PATIENT })
  async many(paths: string[]) {
    return this.send(paths, 40).then(() => paths);
  }

  @Resilient({ timeout: PATIENT })
  stream(body: () => Promise<unknown>): Observable<unknown> {
    return defer(body);
  }

  private async spin() {
    const loop = { turned: false, calls: 0 };
    const refused = { key: 'spin', circuitBreaker: { force: 'open' }, fallback: () => {} } as const;
    setImmediate(() => (loop.turned = true));
    while (!loop.turned && loop.calls++ < 5000) await this.resilience.run(refused, boom);
    if (!loop.turned) this.faults.push('the event loop did not turn');
  }

  private send(paths: string[], takes: number, fails = false) {
    const adapter = async (config: InternalAxiosRequestConfig) => {
      this.sent.push(...paths);
      await this.clock.sleep(takes);
      if (config.signal?.aborted) this.faults.push(`${paths.join()} was aborted`);
      const response = { status: fails ? 500 : 200, statusText: '', headers: {}, data: '', config };
      if (fails) throw new AxiosError('failed', 'ERR_BAD_RESPONSE', config, {}, response);
      return response;
    };
    return this.http.axiosRef.post('http://127.0.0.1/', undefined, { adapter });
  }
}

const endings = fc.record({
  by: fc.constantFrom('timeout', 'inbound deadline'),
  after: fc.integer({ min: 1, max: 300 }),
  otherCallerAfter: fc.nat(300),
});

it(
  'a timeout changes nothing that a program sends, and fails nobody else',
  { timeout: numRuns * 1000 },
  async () => {
    let serve!: () => Promise<unknown>;
    @Controller()
    class Routes {
      @Get() get() {
        return serve();
      }
    }
    const { app, url, resilience, clock } = await startApp('express', {
      imports: [HttpModule.register({})],
      controllers: [Routes],
      providers: [Runner],
      options: {
        inbound: { deadline: true },
        defaults: { circuitBreaker: { minimumCalls: 1e9 }, bulkhead: { abandonAfter: PATIENT } },
      },
    });
    const runner = app.get(Runner);
    const onUnhandled = (error: unknown) => runner.faults.push(`unhandled: ${String(error)}`);
    process.on('unhandledRejection', onUnhandled);
    onTestFinished(() => void process.off('unhandledRejection', onUnhandled));

    const property = fc.asyncProperty(
      programs,
      endings,
      async (program, { by, after, otherCallerAfter }) => {
        Object.assign(runner, { sent: [], faults: [], round: runner.round + 1 });
        const began = clock.now();
        let answeredAfter = NaN;
        const started = new Promise<void>((resolve) => {
          serve = async () => {
            resolve();
            const options = {
              key: 'outer',
              timeout: by === 'timeout' ? after : PATIENT,
              fallback: () => {},
            };
            await resilience.run(options, () => runner.run(program, '/'));
            answeredAfter = clock.now() - began;
          };
        });
        const reply = fetch(url, {
          headers: by === 'timeout' ? {} : { 'x-request-timeout': String(after) },
        });
        await started;
        const other = track(
          clock
            .sleep(otherCallerAfter)
            .then(() =>
              Promise.all([
                runner.share('promise', 0),
                runner.share('cache', 0),
                runner.one('other'),
              ]),
            ),
        );
        const running = () => resilience.commands().filter((command) => command.stats().active > 0);
        for (let round = 0; round < 100 && clock.pendingTimers + running().length > 0; round++)
          await clock.advance(200);

        expect((await reply).status).toBe(200);
        expect(answeredAfter).toBeLessThanOrEqual(after);
        expect(other).toMatchObject({ value: expect.any(Array) });
        expect(runner.faults).toEqual([]);
        expect(runner.sent).toEqual([...new Set(runner.sent)]);
        expect(runner.sent.filter((path) => path.startsWith('/')).toSorted()).toEqual(
          expected(program, '/').sent.toSorted(),
        );
        expect({ timers: clock.pendingTimers, running: running() }).toEqual({
          timers: 0,
          running: [],
        });
      },
    );
    await fc.assert(property, { seed, numRuns });
  },
);
