import { BullModule, getQueueToken } from '@nestjs/bullmq';
import type { Queue } from 'bullmq';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { expectSoon, startUpstream, status } from '../http/support.js';
import { startRedisServer, type RedisServer } from '../programs/fleet/redis-server.js';
import { startContext } from '../support/app.js';
import { findProgram } from '../support/programs.js';
import { codeOf, load } from './page.js';

const program = findProgram('redis-server');
const JOBS = 20;

describe.skipIf(!program)('BullMQ', () => {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await startRedisServer(program!)));
  afterAll(() => redis.close());

  /** Redis keeps real time, so the circuit does too, with a short open period. */
  async function startWorker(accepts: (id: number) => boolean) {
    await redis.admin.flushall();
    const mail = await startUpstream((response, request) =>
      status(accepts(JSON.parse(request.body).id) ? 200 : 500)(response, request),
    );
    const { MailClient, MailWorker } = await load(codeOf('BullMQ'));
    const { app, resilience } = await startContext({
      realTime: true,
      options: { services: { mail: { urls: [mail.url] } } },
      imports: [
        BullModule.forRoot({ connection: { host: '127.0.0.1', port: redis.port } }),
        BullModule.registerQueue({ name: 'mail' }),
      ],
      providers: [MailClient, MailWorker],
    });
    resilience
      .command('MailClient.send')
      .configure({ timeout: '10s', circuitBreaker: { openFor: '200ms' } });
    const queue = app.get<Queue>(getQueueToken('mail'));
    await queue.addBulk(
      Array.from({ length: JOBS }, (_, id) => ({
        name: 'send',
        data: { id },
        opts: { attempts: 2 },
      })),
    );
    const total = async (field: 'attemptsMade' | 'attemptsStarted') => {
      const jobs = new Map((await queue.getJobs()).map((job) => [job.id, job[field]]));
      return [...jobs.values()].reduce((sum, count) => sum + count, 0);
    };
    return { mail, queue, total };
  }

  it('pauses while the circuit is open, and uses no attempts', async () => {
    let isUp = false;
    const { mail, queue, total } = await startWorker(() => isUp);
    await expectSoon(() => mail.seen.length).toBeGreaterThanOrEqual(3 + 4);
    // Only the two failures before the one that opened the circuit.
    expect(await total('attemptsMade')).toBe(2);
    // A worker that did not pause would have taken hundreds.
    expect(await total('attemptsStarted')).toBeLessThan(mail.seen.length * 4);

    isUp = true;
    await expectSoon(() => queue.getCompletedCount()).toBe(JOBS);
  });

  it('gets past the jobs that opened the circuit, which then fail as usual', async () => {
    const { queue } = await startWorker((id) => id >= 3);
    await expectSoon(() => queue.getCompletedCount()).toBe(JOBS - 3);
    await expectSoon(() => queue.getFailedCount()).toBeGreaterThan(0);
  });
});
