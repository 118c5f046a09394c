import { Body, Controller, Get, NotFoundException, Post, Query } from '@nestjs/common';
import { eureka, RemoteCallError } from 'nestjs-breakwater';
import { loadSpringConfig } from 'nestjs-breakwater/spring';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { javaInstance, startEureka } from '../eureka/fake-eureka.js';
import { openSession } from '../eureka/session.js';
import { setEnv } from '../spring/load.js';
import { startApp, startContext } from '../support/app.js';
import { freePort } from '../support/free-port.js';
import { CatalogClient } from './catalog.client.js';
import { eventually, pathOf, startPeer } from './peers.js';

const CREDENTIALS = 'ops:s3cret';
const BIG_ID = 9_007_199_254_740_993n;

const ports = { registry: 0, consumer: 0, provider: 0, doomed: 0 };
const peers = {} as Record<keyof typeof ports, ReturnType<typeof startPeer>>;
const registryUrl = (credentials = `${CREDENTIALS}@`) =>
  `http://${credentials}127.0.0.1:${ports.registry}/eureka/`;

async function start(name: keyof typeof ports) {
  ports[name] ||= await freePort();
  const env = { PORT: String(ports[name]), REGISTRY_URL: registryUrl() };
  peers[name] = startPeer(name === 'doomed' ? 'provider' : name, env);
  await peers[name].started();
}

function ask(base: string, method: string, path: string, body?: object, headers = {}) {
  const usual = {
    authorization: `Basic ${btoa(CREDENTIALS)}`,
    accept: 'application/json',
    'content-type': 'application/json',
  };
  return fetch(base + path, {
    method,
    headers: { ...usual, ...headers },
    body: body && JSON.stringify(body),
  });
}

async function listed(app: string): Promise<Record<string, any>[]> {
  const reply = await ask(registryUrl(''), 'GET', `apps/${app}`);
  return reply.status === 404 ? [] : ((await reply.json()) as any).application.instance;
}

function untilListed(app: string, count: number) {
  return eventually(async () => {
    const instances = await listed(app);
    expect(instances).toHaveLength(count);
    return instances;
  });
}

async function fromConsumer(path: string) {
  return (await fetch(`http://127.0.0.1:${ports.consumer}/shop/${path}`)).text();
}

@Controller('stock')
class StockController {
  @Get()
  skus(@Query('sku') skus: string[]) {
    return skus;
  }

  @Post()
  add(@Body() product: object) {
    return { ...product, updated: new Date(1000) };
  }

  @Get('missing')
  missing() {
    throw new NotFoundException();
  }
}

/** A Nest service that registers as `stock` and calls `catalog`. */
async function startStock() {
  const register = { app: 'stock', leaseDuration: '3s' };
  const discovery = eureka({
    urls: registryUrl(),
    register,
    heartbeatInterval: '1s',
    refreshInterval: '1s',
  });
  const started = await startApp('express', {
    realTime: true,
    options: { discovery },
    controllers: [StockController],
    providers: [CatalogClient],
  });
  await untilListed('STOCK', 1);
  return { ...started, catalog: started.app.get(CatalogClient) };
}

async function startCatalogClient() {
  const options = { discovery: eureka({ urls: registryUrl() }) };
  const { app } = await startContext({ realTime: true, options, providers: [CatalogClient] });
  return app.get(CatalogClient);
}

beforeAll(async () => {
  await start('registry');
  await Promise.all([start('provider'), start('doomed'), start('consumer')]);
  await untilListed('CATALOG', 2);
});

afterAll(() => Promise.all(Object.values(peers).map((peer) => peer.kill())));

describe('a Nest client of a Spring MVC provider', () => {
  it.each(['plain words', '123', '"quoted"', '{"a":1}', 'true', 'é ☕ + & = % /'])(
    'gets the String %s as that text',
    async (text) => {
      expect(await (await startCatalogClient()).echo(text)).toBe(text);
    },
  );

  it('gets a byte[] as a Buffer, and void as nothing', async () => {
    const catalog = await startCatalogClient();
    expect(await catalog.bytes()).toEqual(Buffer.from([0, 255, 10]));
    expect(await catalog.remove(1)).toBeUndefined();
  });

  it('gets JSON, with dates as text and a Long exactly', async () => {
    const catalog = await startCatalogClient();
    expect(await catalog.product(7)).toEqual({
      id: 7,
      name: 'Café ☕',
      released: '2024-02-29',
      updated: '2023-11-14T22:13:20Z',
    });
    expect(await catalog.product(BIG_ID)).toMatchObject({ id: String(BIG_ID) });
  });

  it.each([BIG_ID, String(BIG_ID)])('sends JSON, with a Date and the Long %o', async (id) => {
    const product = { id, name: 'Thé', released: '2024-02-29', updated: new Date(1500) };
    expect(await (await startCatalogClient()).add(product)).toBe(
      `Product[id=${BIG_ID}, name=Thé, released=2024-02-29, updated=1970-01-01T00:00:01.500Z]`,
    );
  });

  it('sends a list, a Set and a Date in a query', async () => {
    const catalog = await startCatalogClient();
    for (const ids of [[1, BIG_ID], new Set([1, BIG_ID])])
      expect(await catalog.search(ids, new Date(0))).toBe(
        `[1, ${BIG_ID}] since 1970-01-01T00:00:00Z`,
      );
  });

  it('sends a form', async () => {
    const catalog = await startCatalogClient();
    const form = { name: 'Zoë & co', tags: ['a+b', 'c d'] };
    const params = new URLSearchParams('name=Zoë %26 co&tags=a%2Bb&tags=c d');
    expect(await catalog.post('form', params)).toEqual(form);
    expect(await catalog.post('form', form, 'application/x-www-form-urlencoded')).toEqual(form);
  });

  it('uploads a file', async () => {
    const catalog = await startCatalogClient();
    const fields = { title: 'Été', file: new File([Uint8Array.of(0, 255, 13, 10)], 'a b.bin') };
    const form = new FormData();
    for (const [name, value] of Object.entries(fields)) form.set(name, value);
    const received = { title: 'Été', file: 'a b.bin', hex: '00ff0d0a' };
    expect(await catalog.post('upload', form)).toEqual(received);
    expect(await catalog.post('upload', fields, 'multipart/form-data')).toEqual(received);
  });

  it.each([404, 409, 500])("gets a %i with Spring Boot's error body", async (status) => {
    const error = await (await startCatalogClient()).fail(status).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RemoteCallError);
    expect(error.upstream).toMatchObject({ status, body: { status, path: `/status/${status}` } });
  });
});

describe('a registered Nest service', () => {
  it('is found and called by an OpenFeign consumer, until it shuts down', async () => {
    const { app, url } = await startStock();
    await eventually(async () => expect(await fromConsumer('instances')).toBe(`[${url}]`));
    expect(await fromConsumer('skus')).toBe('[a 1, é]');
    expect(await fromConsumer('add')).toBe(
      'Product[id=7, name=Tea, released=2024-02-29, updated=1970-01-01T00:00:01Z]',
    );
    expect(await fromConsumer('missing')).toBe('NotFound');

    await app.close();
    expect(await listed('STOCK')).toEqual([]);
    await eventually(async () => expect(await fromConsumer('instances')).toBe('[]'));
  });

  it('keeps its lease with heartbeats, while a silent instance loses its own', async () => {
    const { logs } = await startStock();
    // Its manual clock never reaches a heartbeat.
    const register = { app: 'silent', host: '127.0.0.1', leaseDuration: '5s' };
    openSession({ urls: registryUrl(), register }).session.announce(await freePort());
    await untilListed('SILENT', 1);
    await eventually(async () => expect(await listed('SILENT')).toEqual([]));
    expect(await listed('STOCK')).toMatchObject([{ status: 'UP' }]);
    expect(logs.filter((line) => line.includes('Registered with Eureka'))).toHaveLength(1);
  });

  it('stays out of service when an operator says so', async () => {
    const { logs } = await startStock();
    const [{ instanceId }] = (await listed('STOCK')) as [any];
    await ask(registryUrl(''), 'PUT', `apps/STOCK/${instanceId}/status?value=OUT_OF_SERVICE`);
    // Eureka stamps a renewal with the lease's 3 s added.
    const since = Date.now();
    await eventually(async () => {
      // The list of an app comes from a cache, which a heartbeat does not refresh.
      const reply = await ask(registryUrl(''), 'GET', `apps/STOCK/${instanceId}`);
      const { leaseInfo } = ((await reply.json()) as any).instance;
      expect(leaseInfo.lastRenewalTimestamp).toBeGreaterThan(since + 4500);
    });
    expect(await listed('STOCK')).toMatchObject([{ status: 'OUT_OF_SERVICE' }]);
    expect(await openSession({ urls: registryUrl() }).session.lookup('stock')).toEqual([]);
    expect(logs.filter((line) => line.includes('Registered with Eureka'))).toHaveLength(1);
  });

  it('has the record that Java registers from the same files', async () => {
    const [java] = await untilListed('CHECKOUT', 1);
    const port = await freePort();
    setEnv('PORT', String(port));
    setEnv('REGISTRY_URL', registryUrl());
    const file = pathOf('java/src/main/resources/application.yml');
    const { session } = openSession(loadSpringConfig(file, { profiles: 'consumer' }).discovery!);
    session.announce(port);
    await untilListed('CHECKOUT', 2);
    const nest = (await listed('CHECKOUT')).find((instance) => instance.port.$ === port);
    await session.withdraw();

    const {
      lastUpdatedTimestamp: _,
      lastDirtyTimestamp: __,
      leaseInfo,
      metadata,
      homePageUrl,
      ...same
    } = JSON.parse(
      JSON.stringify(java).replaceAll(new RegExp(`\\b${ports.consumer}\\b`, 'g'), String(port)),
    );
    expect(nest).toMatchObject({
      ...same,
      homePageUrl: `${homePageUrl}shop/`,
      metadata: { gitCommit: metadata.gitCommit },
      leaseInfo: {
        renewalIntervalInSecs: leaseInfo.renewalIntervalInSecs,
        durationInSecs: leaseInfo.durationInSecs,
      },
    });
  });
});

describe('the registry', () => {
  it.each(['', 'ops:wrong@'])(
    'refuses the credentials "%s", and the error says so',
    async (credentials) => {
      const { session } = openSession({ urls: registryUrl(credentials) });
      await expect(session.lookup('catalog')).rejects.toThrow(
        'status 401 (check the user and password',
      );
    },
  );

  it("lists an instance as the other tests' fake does", async () => {
    const fake = await startEureka({ credentials: CREDENTIALS });
    const instance = javaInstance('sample', await freePort());
    const listingAt = async (base: string) => {
      await ask(base, 'POST', 'apps/SAMPLE', { instance });
      const { applications } = (await (await ask(base, 'GET', 'apps')).json()) as any;
      await ask(base, 'DELETE', `apps/SAMPLE/${instance.instanceId}`);
      return applications.application.filter(({ name }: any) => name === 'SAMPLE');
    };
    expect(await listingAt(registryUrl(''))).toMatchObject(await listingAt(fake.url));
  });

  it("answers as the other tests' fake does", async () => {
    const instance = javaInstance('probe', await freePort());
    const path = `apps/PROBE/${instance.instanceId}`;
    const posting = (fields: object) =>
      ['POST', 'apps/PROBE', { instance: { ...instance, ...fields } }] as const;
    const requests: Record<string, readonly [string, string, object?, object?]> = {
      'no credentials': ['GET', 'apps', undefined, { authorization: '' }],
      'unknown heartbeat': ['PUT', `${path}?status=UP`],
      'unknown cancellation': ['DELETE', path],
      'no host': posting({ hostName: undefined }),
      'no address': posting({ ipAddr: undefined }),
      'no data center': posting({ dataCenterInfo: undefined }),
      'another app': posting({ app: 'OTHER' }),
      'not JSON': [...posting({}), { 'content-type': 'text/plain' }],
      registration: posting({}),
      heartbeat: ['PUT', `${path}?status=UP&lastDirtyTimestamp=1700000000000`],
      'older heartbeat': ['PUT', `${path}?status=UP&lastDirtyTimestamp=1`],
      'newer heartbeat': ['PUT', `${path}?status=UP&lastDirtyTimestamp=1700000000001`],
      'bad timestamp': ['PUT', `${path}?status=UP&lastDirtyTimestamp=1.5`],
      cancellation: ['DELETE', path],
      'no id': posting({ instanceId: undefined }),
      'cancellation by host': ['DELETE', 'apps/PROBE/127.0.0.1'],
      'wrong path': ['GET', 'nothing'],
    };
    const statusesAt = async (base: string) => {
      const statuses: Record<string, number> = {};
      for (const [name, request] of Object.entries(requests))
        statuses[name] = (await ask(base, ...request)).status;
      return statuses;
    };
    const fake = await startEureka({ credentials: CREDENTIALS });
    expect(await statusesAt(fake.url)).toEqual(await statusesAt(registryUrl('')));
  });
});

describe('an outage', () => {
  it('of the registry fails no call, and the service registers again afterwards', async () => {
    const { catalog, url, logs } = await startStock();
    await catalog.port();
    await peers.registry.kill();

    let isOver = false;
    const recovery = start('registry')
      .then(() => untilListed('CATALOG', 2))
      .finally(() => (isOver = true));
    const failures: unknown[] = [];
    await eventually(async () => {
      await catalog.port().catch((error) => failures.push(error));
      expect(isOver).toBe(true);
    }, 170_000);
    await recovery;

    expect(failures).toEqual([]);
    await eventually(async () =>
      expect(await listed('STOCK')).toMatchObject([{ homePageUrl: `${url}/` }]),
    );
    await eventually(async () => expect(await fromConsumer('skus')).toBe('[a 1, é]'));
    expect(logs.join()).not.toContain('s3cret');
  });

  it('of one provider fails no call, although Eureka still lists it', async () => {
    const catalog = await startCatalogClient();
    const answering = async () =>
      new Set(await Promise.all(Array.from({ length: 20 }, () => catalog.port())));
    await eventually(async () =>
      expect(await answering()).toEqual(new Set([ports.provider, ports.doomed])),
    );
    await peers.doomed.kill();

    expect(await answering()).toEqual(new Set([ports.provider]));
    expect(await catalog.add({ id: 1 })).toContain('id=1');
    expect(await listed('CATALOG')).toHaveLength(2);
  });
});
