import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, it } from 'vitest';
import { convert, load, setEnv } from './load.js';

const TIMEOUT = 'hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds';

function fixture(name: string) {
  return readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
}

function timeoutIn(...args: Parameters<typeof load>) {
  const { options, mistakes } = load(...args);
  return options.defaults?.timeout ?? mistakes;
}

const SAVED_AS: Record<string, (text: string) => string | Uint8Array> = {
  'it is': (text) => text,
  'CRLF and a BOM': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  CR: (text) => text.replaceAll('\n', '\r'),
  'Latin-1': (text) => Buffer.from(text.replace(/[^\0-ÿ]/g, ''), 'latin1'),
  'kebab case': (text) =>
    text.replace(
      /\b(serviceUrl|circuitBreaker|\w+(Threshold|Milliseconds|Percentage|Size|Servers|Retries))\b/g,
      (key) => key.replace(/\B[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
    ),
  'quoted numbers': (text) => text.replace(/(: |= ?)(\d+)$/gm, '$1"$2"'),
  'trailing spaces': (text) => text.replace(/(?<!\\)$/gm, '  '),
};

describe.each(['billing.yml', 'billing.properties'])('%s', (name) => {
  beforeEach(() => setEnv('BILLING_REGISTRY', 'http://registry.test/eureka'));

  it.each(Object.keys(SAVED_AS))('gives the same options saved as %s', (form) => {
    expect(load({ [name]: SAVED_AS[form]!(fixture(name)) })).toEqual({
      mistakes: [],
      warnings: [],
      options: {
        defaults: {
          timeout: 8000,
          circuitBreaker: { minimumCalls: 8, failureRate: 40, openFor: 15_000 },
        },
        commands: {
          findInvoice: { timeout: 750 },
          'LedgerClient#post(Entry,String[])': { circuitBreaker: false },
        },
        groups: { ledger: { bulkhead: { maxConcurrent: 6, maxQueue: 30 } } },
        services: {
          ledger: {
            urls: ['http://ledger-a.test:8080', 'http://ledger-b.test:8080'],
            retry: { attempts: 4, delay: 0, attemptTimeout: 900, retryIf: expect.any(Function) },
          },
        },
        matchCommand: expect.any(Function),
        discovery: expect.objectContaining({ open: expect.any(Function) }),
      },
    });
  });

  it('is refused in UTF-16, and not taken for an empty file', () => {
    const { mistakes } = load({ [name]: Buffer.from(`\uFEFF${fixture(name)}`, 'utf16le') });
    expect(mistakes).toEqual([`${name}:1: this is not UTF-8 text; save the file as UTF-8`]);
  });
});

describe.each(['shop.yml', 'shop.properties'])('%s', (name) => {
  it.each(Object.keys(SAVED_AS))('gives the options of a clean shop.yml saved as %s', (form) => {
    const { options } = load({ [name]: SAVED_AS[form]!(fixture(name)) });
    expect(options.commands?.payments).toMatchObject({ timeout: 2500 });
    expect(options).toEqual(load({ 'shop.yml': fixture('shop.yml') }).options);
  });
});

describe('syntax', () => {
  it.each([
    ['a.yml', 'x.ribbon.listOfServers:\n  - a.test:1\n  - b.test:2'],
    ['a.yml', 'x.ribbon.listOfServers: [a.test:1, b.test:2]'],
    ['a.properties', 'x.ribbon.listOfServers[0]=a.test:1\nx.ribbon.listOfServers[1]=b.test:2'],
  ])('reads a list in %s: %j', (name, text) => {
    expect(load({ [name]: text }).options.services).toEqual({
      x: { urls: ['http://a.test:1', 'http://b.test:2'] },
    });
  });

  it('follows aliases, and merges one level deep as YAML does', () => {
    const text = `
hystrix.command:
  a: &a
    execution.isolation.thread.timeoutInMilliseconds: 5_000
    circuitBreaker: { requestVolumeThreshold: 3 }
  b: *a
  [C.c]:
    circuitBreaker: { forceOpen: yes }
    <<: *a
  commentedOut:`;
    const a = { timeout: 5000, circuitBreaker: { minimumCalls: 3 } };
    expect(load({ 'a.yml': text }).options.commands).toEqual({
      a,
      b: a,
      'C.c': { timeout: 5000, circuitBreaker: { force: 'open' } },
    });
  });

  it("leaves Maven's tokens alone, unless their value is needed", () => {
    expect(timeoutIn({ 'a.yml': `version: @project.version@\n${TIMEOUT}: 5` })).toBe(5);
    expect(timeoutIn({ 'a.yml': `${TIMEOUT}: @timeout@` })).toEqual([
      expect.stringContaining('only Maven can replace'),
    ]);
  });

  it('says so when a file has nothing for it', () => {
    expect(load({ 'a.yml': '' })).toMatchObject({
      options: {},
      warnings: [expect.stringContaining('found no Hystrix, Ribbon or Eureka setting')],
    });
  });
});

describe('a broken file', () => {
  it.each([
    ['a.yml', 'db:\n\tpassword: s3cret', 2, 'a tab'],
    ['a.yml', 'db:\n  password: "s3cret\nb: 1\nc: 2\n', 2, 'closing quote'],
    ['a.yml', 'db:\n  password: s3cret\n   user: x', 2, 'indentation'],
    ['a.yml', 'db:\n    user: x\n  password: s3cret', 3, 'indentation'],
    ['a.yml', 'db:\n  password: *s3cret', 2, 'no alias'],
    ['a.yml', 'db:\n  password: |s3cret', 2, 'quote values'],
    ['a.yml', 'db:\n  password: "\\Us3cret"', 2, 'backslash'],
    ['a.yml', 'a: 1\n---\ndb: s3cret\ndb: s3cret', 4, 'also at a.yml:3'],
    ['a.yml', 'db.password=s3cret', 1, 'expected "key: value"'],
    ['a.yml', 'hystrix:\n\u00a0\u00a0command: s3cret', 2, 'no-break'],
    ['a.yml', 'x:\n  ribbon:\n    listOfServers:s3cret:1', 2, 'with a plain space'],
    ['a.yml', 'eureka.client.serviceUrl:\n  defaultZone:\u00a0http://u:s3cret@a', 1, 'plain space'],
    ['a.yml', 'a: &a\n  b: *a', 2, 'more than 64 levels'],
    ['a.properties', `\n${TIMEOUT}=40\\\ndb.password=s3cret`, 2, 'must be a whole number'],
    ['a.properties', `${TIMEOUT}=4,000`, 1, 'not "4,000"'],
    ['a.properties', `${TIMEOUT}=4000 # slow`, 1, 'a comment needs a line of its own'],
    ['a.properties', `${TIMEOUT}=`, 1, 'not ""'],
    ['a.properties', `pw=s3cret\n${TIMEOUT}=\${pw}`, 2, 'must be a whole number'],
    ['a.properties', 'eureka.client.serviceUrl.defaultZone=http://u:1#s3cret@a', 1, 'encoded'],
    ['a.properties', 'x.ribbon.listOfServers=u:s3cret@a.test:1', 1, 'host:port pairs'],
  ])('%s with %j is refused at line %i', (name, text, line, cause) => {
    const { mistakes } = load({ [name]: text });
    expect(mistakes).toEqual([expect.stringMatching(`^${name}:${line}: `)]);
    expect(mistakes[0]).toContain(cause);
    expect(mistakes[0]).not.toContain('s3cret');
  });

  it('is refused when aliases multiply it', () => {
    const levels = Array.from({ length: 40 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`);
    const { mistakes } = load({ 'a.yml': ['k0: &k0 x', ...levels].join('\n') });
    expect(mistakes).toEqual([expect.stringContaining('100000 keys')]);
  });

  it('is named when it is missing, or of another kind', () => {
    expect(load({}, {}, ['a.yml']).mistakes[0]).toMatch(/^a.yml: cannot be read \(ENOENT/);
    expect(load({ 'a.json': '{}' }).mistakes[0]).toContain('must end in .yml');
  });

  it('is told apart from bad arguments', () => {
    expect(convert('a.yml' as never).mistakes[0]).toContain('use loadSpringConfig()');
    expect(convert({}, { profile: 'a' } as never).mistakes[0]).toContain('"profiles"?');
  });
});

describe('placeholders', () => {
  it.each([
    ['${SLOW_MS:1}', 70],
    ['${slow.ms}', 70],
    ['${UNSET_MS:30}', 30],
    ['${app.base-timeout}0', 250],
    ['${UNSET_MS:${UNSET_TOO:${app.baseTimeout}}}', 25],
    ['${app.${UNSET_PREFIX:}base-timeout:1}', 25],
    ['${app.${UNSET_PREFIX:no-}base-timeout:${UNSET_MS:2}}', 2],
    ['${random.int[8,9]}', 8],
    ['${UNSET_MS}', [expect.stringMatching(/^a.yml:4: .* needs \$\{UNSET_MS\}, which is not set/)]],
    ['${app.loop}', [expect.stringContaining('refer to each other')]],
    ['${UNSET_MS:5', [expect.stringContaining('never closed')]],
  ])('%s', (written, expected) => {
    setEnv('SLOW_MS', '70');
    const app = 'app:\n  baseTimeout: 25\n  loop: ${app.loop}';
    expect(timeoutIn({ 'a.yml': `${app}\n${TIMEOUT}: ${written}` })).toEqual(expected);
  });

  it('give way, like the whole file, to a variable named after the key', () => {
    setEnv(TIMEOUT.toUpperCase().replaceAll('.', '_'), '9');
    expect(timeoutIn({ 'a.yml': `${TIMEOUT}: \${UNSET_MS}` })).toBe(9);
  });
});

describe('profiles', () => {
  const text = [
    `spring.profiles: old\n${TIMEOUT}: 2`,
    `spring.profiles.group.live: [prod, eu]\n${TIMEOUT}: 1`,
    `spring.config.activate.on-profile: [qa, uat]\n${TIMEOUT}: 3`,
    `spring.config.activate.onProfile: prod & (eu | us) & !canary\n${TIMEOUT}: 4`,
    `spring.profiles: never\nhystrix.nonsense: \${UNSET}`,
  ].join('\n---\n');

  it.each([
    [undefined, 1],
    ['old', 2],
    ['other, uat', 3],
    [['prod'], 1],
    [['prod', 'us'], 4],
    [['live'], 4],
    [['live', 'canary'], 1],
  ])('%j picks its documents', (profiles, timeout) => {
    expect(timeoutIn({ 'a.yml': text }, { profiles })).toBe(timeout);
  });

  it('come from the option, else the environment, else the file', () => {
    const files = { 'a.yml': `spring.profiles.active: \${STAGE_NAME:qa}\n---\n${text}` };
    expect(timeoutIn(files)).toBe(3);
    setEnv('SPRING_PROFILES_ACTIVE', 'old');
    expect(timeoutIn(files)).toBe(2);
    expect(timeoutIn(files, { profiles: [] })).toBe(1);
  });

  it.each(['@env@', '${UNSET_STAGE}'])('name the option that replaces an active %s', (value) => {
    const files = { 'a.yml': `spring.profiles.active: '${value}'\n${TIMEOUT}: 1` };
    expect(timeoutIn(files)).toEqual([expect.stringMatching(/^a.yml:1: .*the profiles option/)]);
    expect(timeoutIn(files, { profiles: 'qa' })).toBe(1);
  });

  it('split a properties file too', () => {
    const condition = 'spring.config.activate.on-profile';
    const files = { 'a.properties': `${TIMEOUT}=1\n#---\n${condition}=qa\n${TIMEOUT}=2` };
    expect([timeoutIn(files), timeoutIn(files, { profiles: 'qa' })]).toEqual([1, 2]);
  });

  it('add their own files, which outrank every plain one', () => {
    const files = {
      'a.yml': `${TIMEOUT}: 1`,
      'b.yml': `${TIMEOUT}: 2`,
      'a-qa.properties': `${TIMEOUT}=3`,
    };
    expect(timeoutIn(files, {}, ['a.yml', 'b.yml'])).toBe(2);
    expect(timeoutIn(files, { profiles: 'qa' }, ['a.yml', 'b.yml'])).toBe(3);
  });

  it('refuse an expression that Spring refuses', () => {
    expect(timeoutIn({ 'a.yml': 'spring.profiles: a & b | c' })).toEqual([
      expect.stringContaining('a.yml:1: spring.profiles must be profile names'),
    ]);
  });
});
