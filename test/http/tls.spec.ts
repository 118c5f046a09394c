import { execFileSync } from 'node:child_process';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { findProgram } from '../support/programs.js';
import { errorOf, startDoor } from './support.js';

const openssl = findProgram('openssl');

describe.skipIf(!openssl).each(['a client', 'HttpService'] as const)('TLS through %s', (door) => {
  /** A key and its self-signed certificate, for both ends. */
  let pem: string;
  beforeAll(() => {
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=shop.test -addext subjectAltName=DNS:shop.test';
    pem = execFileSync(openssl!, request.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  });

  const tellIfKnown: RequestListener = ({ socket }, response) =>
    response
      .setHeader('content-type', 'application/json')
      .end(String((socket as TLSSocket).authorized));

  async function startSecure(handler = tellIfKnown) {
    const options = { key: pem, cert: pem, ca: pem, requestCert: true, rejectUnauthorized: false };
    const server = createServer(options, handler).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  async function get(url: string, tls?: object) {
    const services = { shop: { urls: [url], tls } };
    return (await startDoor(door, { options: { services } })).send('get');
  }

  it('trusts the given authority and name, and presents the client certificate', async () => {
    const url = await startSecure();
    const trust = { ca: pem, servername: 'shop.test' };
    expect(await get(url, trust)).toBe(false);
    expect(await get(url, { ...trust, key: pem, cert: pem })).toBe(true);
    expect((await errorOf(get(url))).message).toMatch(/self.signed/i);
    expect((await errorOf(get(url, { ca: pem }))).message).toMatch(/altname/i);
  });

  it.each([
    ['the service', '_https._tcp.shop.test', 'pod.test', false],
    ['the target', '_https._tcp.other.test', 'shop.test', false],
    ['neither', '_https._tcp.other.test', 'pod.test', expect.stringMatching(/altname/i)],
  ])('checks an SRV target whose certificate names %s', async (_, dns, name, expected) => {
    const port = Number(new URL(await startSecure()).port);
    vi.spyOn(Resolver.prototype, 'resolveSrv').mockResolvedValue([
      { name, port, priority: 0, weight: 0 },
    ]);
    vi.spyOn(Resolver.prototype, 'resolve4').mockResolvedValue(['127.0.0.1'] as never);
    onTestFinished(() => void vi.restoreAllMocks());
    const services = { shop: { dns, dnsServers: [`127.0.0.1:${port}`], tls: { ca: pem } } };
    const { send } = await startDoor(door, { options: { services } });
    expect(await send('get').catch((error) => error.message)).toEqual(expected);
  });

  it('does not use them for a host that a redirect leads to', async () => {
    const location = await startSecure();
    const url = await startSecure((_, response) => response.writeHead(302, { location }).end());
    const error = await errorOf(get(url, { key: pem, cert: pem, rejectUnauthorized: false }));
    expect(error.message).toMatch(/self.signed/i);
  });
});
