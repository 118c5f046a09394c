import { describe, expect, it } from 'vitest';
import { startStub } from '../support/stub.js';
import { startEureka } from './fake-eureka.js';
import { eventually, openSession } from './session.js';

const register = { app: 'orders', host: '127.0.0.1' };

async function redirecting(status: number, to: (path: string) => string) {
  const { url } = await startStub((request, response) => {
    response.writeHead(status, { location: to(request.url!) }).end();
  });
  return `${url}/eureka/`;
}

describe('a redirect', () => {
  it.each([301, 302, 307, 308])(
    '%i is followed with the same method and body, and no credentials',
    async (status) => {
      // It refuses any request that has credentials.
      const server = await startEureka();
      const url = await redirecting(status, (path) => new URL(path, server.url).href);
      const { session, logs } = openSession({ urls: url.replace('//', '//ops:s3cret@'), register });
      session.announce(3000);
      await eventually(() => expect(logs).toEqual([expect.stringContaining('Registered')]));
      expect(await session.lookup('orders')).toEqual(['http://127.0.0.1:3000']);
      await session.withdraw();
      expect(server.instances.size).toBe(0);
    },
  );

  it('within one server keeps the credentials', async () => {
    const server = await startEureka({ credentials: 'ops:s3cret' });
    server.intercept = ({ url }, response, answer) =>
      url!.startsWith('/old/')
        ? response.writeHead(302, { location: '/eureka/apps' }).end()
        : answer();
    const { session } = openSession({ urls: `http://ops:s3cret@127.0.0.1:${server.port}/old/` });
    expect(await session.lookup('orders')).toEqual([]);
  });

  it('to a login page is no registration', async () => {
    const login = await startStub((_, response) => response.end('<form>'));
    const { session, logs } = openSession({
      urls: await redirecting(302, () => `${login.url}/login`),
      register,
    });
    session.announce(3000);
    await eventually(() =>
      expect(logs).toEqual([expect.stringMatching(/Could not register.*302/)]),
    );
  });

  it('that never ends is an error', async () => {
    const { session } = openSession({ urls: await redirecting(302, (path) => path) });
    await expect(session.lookup('orders')).rejects.toThrow('more than 5 redirects');
  });
});
