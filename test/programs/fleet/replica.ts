// One replica in a process of its own, calling its dependency over HTTP all the time.
import 'reflect-metadata';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { currentCall, ResilienceModule, ResilienceService, Resilient } from 'nestjs-breakwater';
import { redisFleet } from 'nestjs-breakwater/redis';
import { programInput } from '../../bench/harness.js';
import { connect } from './redis-server.js';

export interface ReplicaInput {
  redisPort: number;
  replica: string;
  dependency: string;
}

export interface ReplicaStatus {
  state: string;
  real: number;
  fallbacks: number;
  /** Calls whose body did not begin in the very turn in which they were made. */
  delayed: number;
  logs: string[];
}

const { redisPort, replica, dependency } = programInput<ReplicaInput>();
const tally = { real: 0, fallbacks: 0, delayed: 0, logs: [] as string[] };

@Injectable()
class Stock {
  @Resilient({
    key: 'stock',
    timeout: '10s',
    circuitBreaker: { shared: true },
    fallback: () => false,
  })
  async check(onStart: () => void) {
    onStart();
    const reply = await fetch(`${dependency}/${replica}`, { signal: currentCall()!.signal });
    await reply.arrayBuffer();
    if (!reply.ok) throw new Error('The dependency failed');
    return true;
  }
}

@Module({
  imports: [
    ResilienceModule.forRoot({
      fleet: redisFleet({ client: connect(redisPort), name: 'shop', replica }),
    }),
  ],
  providers: [Stock],
})
class AppModule {}

const record = (line: string) => void tally.logs.push(line);
const app = await NestFactory.createApplicationContext(AppModule, {
  logger: { log: record, warn: record, error: record },
});
const command = app.get(ResilienceService).command('stock');
const stock = app.get(Stock);

setInterval(async () => {
  let hasStarted = false;
  const answer = stock.check(() => (hasStarted = true));
  if (!hasStarted) tally.delayed++;
  tally[(await answer) ? 'real' : 'fallbacks']++;
}, 25);

process.on('message', async (order: 'status' | 'force') => {
  if (order === 'force') await command.force('open').delivery;
  process.send!({ ...tally, state: command.state } satisfies ReplicaStatus);
});
process.send!('ready');
