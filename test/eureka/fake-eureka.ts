import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { startStub } from '../support/stub.js';

type Instance = Record<string, any>;
type Reply = [status: number, body?: object];

export function javaInstance(name: string, port: number, fields: Instance = {}): Instance {
  return {
    instanceId: `127.0.0.1:${name}:${port}`,
    app: name.toUpperCase(),
    hostName: '127.0.0.1',
    ipAddr: '127.0.0.1',
    status: 'UP',
    overriddenStatus: 'UNKNOWN',
    vipAddress: name,
    secureVipAddress: name,
    port: { $: port, '@enabled': 'true' },
    securePort: { $: 443, '@enabled': 'false' },
    metadata: { '@class': 'java.util.Collections$EmptyMap' },
    lastDirtyTimestamp: '1700000000000',
    ...fields,
  };
}

/**
 * Answers as Eureka's ApplicationsResource, ApplicationResource and InstanceResource do, and
 * refuses what they refuse. The interop suite compares it with a real server.
 */
export async function startEureka({ credentials }: { credentials?: string } = {}) {
  const fake = {
    instances: new Map<string, Instance>(),
    /** Method, path and the status of the answer. */
    requests: [] as string[],
    /** Stands in for the server when it is set. `answer` carries on as usual. */
    intercept: undefined as
      | ((request: IncomingMessage, response: ServerResponse, answer: () => void) => unknown)
      | undefined,
    add: (...added: Instance[]) => added.forEach((one) => fake.instances.set(one.instanceId, one)),
    count: (pattern: RegExp) => fake.requests.filter((line) => pattern.test(line)).length,
  };

  function register(app: string, request: IncomingMessage, body: string): Reply {
    if (request.headers['content-type'] !== 'application/json') return [415];
    const { instance } = JSON.parse(body);
    const { instanceId, hostName, ipAddr, dataCenterInfo, port, metadata = {} } = instance;
    const isValid =
      [instanceId, hostName, ipAddr, dataCenterInfo?.name, dataCenterInfo?.['@class']].every(
        Boolean,
      ) &&
      instance.app === app &&
      Number.isInteger(port.$) &&
      Object.values(metadata).every((value) => typeof value === 'string');
    if (isValid) fake.add(instance);
    return [isValid ? 204 : 400];
  }

  function route(request: IncomingMessage, body: string): Reply {
    const expected = credentials && `Basic ${Buffer.from(credentials).toString('base64')}`;
    if (request.headers.authorization !== expected) return [401];
    const { pathname, searchParams } = new URL(request.url!, 'http://localhost');
    const match = /^\/eureka\/apps(?:\/([^/]+))?(?:\/([^/]+))?\/?$/.exec(pathname);
    if (!match) return [404];
    const [app, id] = match.slice(1).map((part) => part && decodeURIComponent(part));

    if (request.method === 'GET' && !app) {
      const all = [...fake.instances.values()];
      const application = [...new Set(all.map((one) => one.app))].map((name) => ({
        name,
        instance: all.filter((one) => one.app === name),
      }));
      return [200, { applications: { versions__delta: '1', application } }];
    }
    if (request.method === 'POST' && app && !id) return register(app.toUpperCase(), request, body);
    if (!app || !id) return [405];
    const known = fake.instances.get(id);
    if (known?.app !== app.toUpperCase()) return [404];
    if (request.method === 'DELETE') return [fake.instances.delete(id) ? 200 : 404];
    if (request.method !== 'PUT') return [405];
    const stamp = searchParams.get('lastDirtyTimestamp') ?? '0';
    if (!/^\d+$/.test(stamp)) return [500];
    return [Number(stamp) > Number(known.lastDirtyTimestamp) ? 404 : 200];
  }

  function answer(request: IncomingMessage, response: ServerResponse, received: string) {
    const [status, body] = route(request, received);
    fake.requests.push(`${request.method} ${request.url} ${status}`);
    response.statusCode = status;
    if (!body) return response.end();
    const payload = request.headers.accept?.includes('json')
      ? JSON.stringify(body)
      : '<applications/>';
    if (!request.headers['accept-encoding']?.includes('gzip')) return response.end(payload);
    return response.setHeader('content-encoding', 'gzip').end(gzipSync(payload));
  }

  const stub = await startStub((request, response) => {
    void text(request).then(
      (received) => {
        const carryOn = () => void answer(request, response, received);
        return fake.intercept ? fake.intercept(request, response, carryOn) : carryOn();
      },
      () => response.destroy(),
    );
  });
  return Object.assign(fake, stub, { url: `${stub.url}/eureka/` });
}
