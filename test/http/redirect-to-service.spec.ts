import dns from 'node:dns';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DOORS, errorOf, json, startDoor, startUpstream, status } from './support.js';

describe.each(DOORS)('a redirect through %s', (door) => {
  async function redirectedTo(location: string) {
    const upstream = await startUpstream((response, seen) =>
      (seen.url === '/moved' ? json('there') : status(302, { location }))(response, seen),
    );
    const services = { shop: { urls: [upstream.url] }, stock: { urls: [upstream.url] } };
    return startDoor(door, { options: { services } });
  }

  it.each(['shop', 'STOCK:8080'])('does not take the service %s to DNS', async (host) => {
    const { send } = await redirectedTo(`http://${host}/moved`);
    const lookup = vi
      .spyOn(dns, 'lookup')
      .mockImplementation(((...args: any[]) =>
        process.nextTick(args.at(-1), new Error('It went to DNS'))) as never);
    onTestFinished(() => lookup.mockRestore());
    const error = await errorOf(send('get'));
    expect(String(error.upstream?.status ?? error.message)).toMatch(
      door === 'a client' ? /^302$/ : /is not followed/,
    );
    expect(lookup).not.toHaveBeenCalled();
  });

  it('is followed within the instance', async () => {
    expect(await (await redirectedTo('/moved')).send('get')).toBe('there');
  });
});
