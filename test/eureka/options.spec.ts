import { eureka, ResilienceConfigError } from 'nestjs-breakwater';
import { inspect } from 'node:util';
import { expect, it } from 'vitest';

function refusal(options: unknown) {
  try {
    eureka(options as never);
  } catch (error) {
    if (error instanceof ResilienceConfigError) return error.mistakes;
  }
  throw new Error('The options were not refused');
}

it('lists every mistake in one error', () => {
  const register = { port: 70_000, host: 'orders:3000', metadata: { weight: 1 } };
  expect(refusal({ url: [], register, heartbeatInterval: 0 })).toEqual([
    'eureka(): url is not an option; did you mean "urls"?',
    'eureka(): register.port must be a port, up to 65535, not 70000',
    'eureka(): register.host must be a host name or an IP address, with no scheme or port',
    'eureka(): register.metadata.weight must be a string',
    expect.stringContaining('heartbeatInterval must be a duration above zero'),
    'eureka(): urls is required',
    'eureka(): register.app is required',
  ]);
});

it.each([
  [undefined, 'urls is required'],
  ['http://ops:s3cret@registry.test/eureka', 'urls is required'],
  [{ urls: [] }, 'urls must hold at least one URL'],
  [{ urls: [undefined] }, 'urls.0 must be an http or https URL'],
  [{ urls: 'ops:s3cret@registry.test/eureka' }, 'urls.0 must be an http or https URL'],
  [{ urls: ['http://ops:12#s3cret@registry.test/eureka'] }, 'percent-encoded'],
  [{ urls: ['http://ops:12/s3cret@registry.test/eureka'] }, 'percent-encoded'],
])('refuses %j without quoting it', (options, cause) => {
  expect(refusal(options)).toEqual([expect.stringContaining(cause)]);
  expect(refusal(options).join()).not.toContain('s3cret');
});

it('shows no password when the options are logged', () => {
  const discovery = eureka({ urls: ['http://ops:s3cret@registry.test/eureka'] });
  expect(inspect(discovery, { depth: 9, showHidden: true })).not.toMatch(/s3cret|Basic/);
});
