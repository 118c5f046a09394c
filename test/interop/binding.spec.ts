import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { openSession } from '../eureka/session.js';
import { load, setEnv } from '../spring/load.js';
import { freePort } from '../support/free-port.js';
import { pathOf, startPeer } from './peers.js';

const SOURCES = ['shop.yml', 'shop.properties'].flatMap((name) =>
  ['default', 'prod'].map((profile) => ({ name, profile })),
);
const sourceOf = (name: string, profile: string) =>
  `${pathOf(`../spring/fixtures/${name}`)}|${profile}`;
const ZONES = `${pathOf('zones.yml')}|default`;

let bound: Record<string, Record<string, any>>;
let closedUrl: string;

beforeAll(async () => {
  closedUrl = `http://127.0.0.1:${await freePort()}`;
  const result = pathOf('java/target/bindings.json');
  const sources = SOURCES.map(({ name, profile }) => sourceOf(name, profile));
  const binder = startPeer('binder', { CLOSED_URL: closedUrl }, [result, ZONES, ...sources]);
  const [code] = await binder.exit;
  if (code !== 0) throw new Error(binder.output());
  bound = JSON.parse(readFileSync(result, 'utf8'));
});

describe.each(SOURCES)(
  '$name with the profile $profile, as Spring Boot binds it',
  ({ name, profile }) => {
    /** Each of Spring's entries of one kind, with our command and our service of that name. */
    function pairs(kind: string) {
      const text = readFileSync(pathOf(`../spring/fixtures/${name}`));
      const { options } = load({ [name]: text }, { profiles: profile });
      const entries = Object.entries<any>(bound[sourceOf(name, profile)]![kind]);
      expect(entries).not.toEqual([]);
      return entries.map(([key, spring]) => ({
        key,
        spring,
        command: options.commands?.[key] as Record<string, any>,
        service: options.services?.[key],
      }));
    }

    it('has the same circuit breakers', () => {
      for (const { spring, command } of pairs('circuitBreaker')) {
        const { type, size, minimumCalls, ...same } = spring;
        // A count-based window never needs more calls than it holds.
        const window =
          type === 'TIME_BASED'
            ? { window: size * 1000, minimumCalls }
            : { minimumCalls: Math.min(size, minimumCalls) };
        const { circuitBreaker } = command;
        expect({ maxOpenFor: circuitBreaker.openFor, ...circuitBreaker }).toMatchObject({
          ...same,
          ...window,
        });
      }
    });

    it('has the same time limit for each attempt', () => {
      for (const { spring, command } of pairs('timeLimiter'))
        expect(command.retry?.attemptTimeout ?? command.timeout).toBe(spring);
    });

    it('has the same bulkheads', () => {
      for (const { spring, command } of pairs('bulkhead')) {
        const refusesAtOnce = { maxConcurrent: spring.maxConcurrent, maxQueue: 0 };
        expect(command.bulkhead).toMatchObject(spring.maxWait > 0 ? spring : refusesAtOnce);
      }
      for (const { spring, command } of pairs('threadPool'))
        expect(command.bulkhead).toEqual(spring);
    });

    it('has the same rate limits and retries', () => {
      for (const { spring, command } of pairs('rateLimiter'))
        expect(command.rateLimit).toEqual(spring);
      for (const { spring, command } of pairs('retry')) expect(command.retry).toMatchObject(spring);
    });

    it('has the same Feign client', () => {
      const clients = pairs('feign');
      const base = clients.find(({ key }) => key === 'default')!.spring;
      const { spring, service } = clients.find(({ key }) => key === 'billing')!;
      const headers = Object.entries<string[]>({
        ...base.defaultRequestHeaders,
        ...spring.defaultRequestHeaders,
      });
      expect(service).toEqual({
        urls: [spring.url],
        timeout: spring.readTimeout,
        headers: Object.fromEntries(headers.map(([header, values]) => [header, values.join()])),
      });
    });

    it('has the same lists of instances', () => {
      for (const { spring, service } of pairs('simple')) expect(service?.urls).toEqual(spring);
    });
  },
);

it("asks the Eureka servers of each zone in the Java client's order", async () => {
  setEnv('CLOSED_URL', closedUrl);
  const { options } = load({ 'zones.yml': readFileSync(pathOf('zones.yml')) });
  const failure = await openSession(options.discovery!).session.lookup('any').catch(String);
  expect(String(failure).match(/http:\S+\//g)).toEqual(bound[ZONES]!.eurekaServers);
});
