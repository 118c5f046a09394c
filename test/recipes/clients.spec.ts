import { NestFactory } from '@nestjs/core';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ProductModule } from '../../sample-app/products/product.module.js';
import {
  deadUrl,
  errorOf,
  expectSoon,
  json,
  reset,
  startUpstream,
  status,
} from '../http/support.js';
import { startContext } from '../support/app.js';
import { compile } from '../support/compile.js';
import { codeOf, load } from './page.js';

/** Starts all the classes of a recipe, with one service. */
async function startRecipe(code: string, service: string, url: string) {
  const classes = await load(code);
  const { app, ...context } = await startContext({
    options: { services: { [service]: { urls: [url] } } },
    providers: Object.values(classes),
  });
  return { get: (name: string) => app.get(classes[name]), ...context };
}

describe('payments', () => {
  async function pay(url: string) {
    const { get, clock } = await startRecipe(codeOf('Payments and idempotency keys'), 'bank', url);
    let outcome: string | undefined;
    void get('Checkout')
      .pay('7', 1200)
      .then((result: string) => (outcome = result));
    await expectSoon(() => clock.advance(20).then(() => outcome)).toBeDefined();
    return outcome;
  }

  it('repeats a charge whose reply was lost, with the same key', async () => {
    const bank = await startUpstream((response, request) =>
      (bank.seen.length === 1 ? reset : json({}))(response, request),
    );
    expect(await pay(bank.url)).toBe('paid');
    const charge = { headers: { 'idempotency-key': 'order-7' }, body: '{"cents":1200}' };
    expect(bank.seen).toMatchObject([charge, charge]);
  });

  it('tells a refusal, a charge that may have happened and one that has not apart', async () => {
    expect(await pay((await startUpstream(status(402))).url)).toBe('declined');
    expect(await pay((await startUpstream(reset)).url)).toBe('unknown');
    expect(await pay(await deadUrl())).toBe('not sent');
  });
});

it('OAuth: shares a token, and renews it when it is revoked or has expired', async () => {
  const issuer = await startUpstream((response, request) => {
    const token = { access_token: `t${issuer.seen.length}`, token_type: 'Bearer', expires_in: 600 };
    json(token)(response, request);
  });
  let valid = 'Bearer t1';
  const stock = await startUpstream((response, request) =>
    (request.headers.authorization === valid ? json([3]) : status(401))(response, request),
  );
  vi.stubEnv('TOKEN_URL', `${issuer.url}/token`);
  vi.stubEnv('CLIENT_ID', 'orders');
  vi.stubEnv('CLIENT_SECRET', 'secret');
  const { get, clock } = await startRecipe(codeOf('OAuth'), 'stock', stock.url);
  const twice = () => Promise.all([get('StockClient').levels(), get('StockClient').levels()]);

  expect(await twice()).toEqual([[3], [3]]);
  expect(issuer.seen).toMatchObject([
    {
      body: 'grant_type=client_credentials&scope=stock',
      headers: { authorization: `Basic ${btoa('orders:secret')}` },
    },
  ]);

  valid = 'Bearer t2';
  expect(await twice()).toEqual([[3], [3]]);

  valid = 'Bearer t3';
  await clock.advance('10m');
  const before = stock.seen.length;
  expect(await twice()).toEqual([[3], [3]]);
  expect([issuer.seen.length, stock.seen.length - before]).toEqual([3, 2]);
});

describe('an OpenAPI-generated client', () => {
  const heading = 'An OpenAPI-generated client';
  const code = codeOf(heading, 'typescript');

  it('compiles against the generated types, and calls the service', async () => {
    const products = await NestFactory.create(ProductModule, {
      logger: false,
      forceCloseConnections: true,
    });
    await products.listen(0, '127.0.0.1');
    onTestFinished(() => products.close());

    // Inside the project, so that its packages are found.
    mkdirSync('build', { recursive: true });
    const folder = mkdtempSync(resolve('build/openapi-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const document = SwaggerModule.createDocument(products, new DocumentBuilder().build());
    writeFileSync(join(folder, 'products.json'), JSON.stringify(document));
    const env = { ...process.env, PATH: `${resolve('node_modules/.bin')}:${process.env.PATH}` };
    const command = codeOf(heading, 'sh').replace('npx ', '');
    await promisify(execFile)('sh', ['-c', command], { cwd: folder, env });
    expect(compile([], { [join(folder, 'src/catalogue.ts')]: code })).toEqual([]);

    const { get } = await startRecipe(code, 'products', await products.getUrl());
    expect(await get('Catalogue').names()).toContain('Anchor');
  }, 120_000);

  it('gets a 5xx as a reply, until the circuit opens', async () => {
    const { get } = await startRecipe(code, 'products', (await startUpstream(status(500))).url);
    for (let call = 0; call < 20; call++)
      expect((await errorOf(get('Catalogue').names())).name).toBe('BadGatewayException');
    expect((await errorOf(get('Catalogue').names())).code).toBe('CIRCUIT_OPEN');
  });
});

it('timeouts: the page answers within a second though a price and the reviews hang', async () => {
  const { ShopClient, PageController } = await load(codeOf('Choosing timeouts'));
  const paths: string[] = [];
  const shop = (request: Request) =>
    paths.push(new URL(request.url).pathname) === 2
      ? Response.json(12)
      : new Promise<Response>(() => {});
  const { app, clock } = await startContext({
    options: { stubs: { shop } } as object,
    providers: [ShopClient, PageController],
  });
  const start = clock.now();
  let page: object | undefined;
  void app
    .get(PageController)
    .page()
    .then((result: object) => (page = result));
  await expectSoon(() => clock.advance(20).then(() => page)).toEqual({ price: 12, reviews: [] });
  expect(paths).toEqual(['/price', '/price', '/reviews']);
  expect(clock.now() - start).toBeLessThan(1000);
});
