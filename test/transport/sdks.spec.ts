import { NestFactory } from '@nestjs/core';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { fileURLToPath } from 'node:url';
import OpenAI, { toFile } from 'openai';
import createClient from 'openapi-fetch';
import openapiTS, { astToString, type OpenAPI3 } from 'openapi-typescript';
import { expect, it, onTestFinished } from 'vitest';
import { ProductModule } from '../../sample-app/products/product.module.js';
import {
  deadUrl,
  errorOf,
  expectSoon,
  json,
  startUpstream,
  status,
  type Behaviour,
} from '../http/support.js';
import { startContext } from '../support/app.js';
import { compile } from '../support/compile.js';

it("serves openapi-fetch, with types from the sample app's OpenAPI document", async () => {
  const products = await NestFactory.create(ProductModule, {
    logger: false,
    forceCloseConnections: true,
  });
  await products.listen(0, '127.0.0.1');
  onTestFinished(() => products.close());
  const document = SwaggerModule.createDocument(products, new DocumentBuilder().build());
  const types = astToString(await openapiTS(document as unknown as OpenAPI3));
  const program = `${types}
    import createClient from 'openapi-fetch';
    import type { ResilienceService } from 'nestjs-breakwater';
    declare const resilience: ResilienceService;
    const client = createClient<paths>({ fetch: resilience.createFetch({ key: 'products' }) });
    const { data } = await client.GET('/products');
    export const price: number = data![0]!.price;
    // @ts-expect-error The document has no such field.
    data![0]!.colour;`;
  expect(
    compile([], { [fileURLToPath(new URL('generated.ts', import.meta.url))]: program }),
  ).toEqual([]);

  const services = { products: { urls: [await deadUrl(), await products.getUrl()] } };
  const { resilience } = await startContext({ options: { services } });
  const fetch = resilience.createFetch({ key: 'products' });
  const client = createClient<any>({ baseUrl: 'http://products', fetch });
  expect((await client.GET('/products', {})).data).toContainEqual({
    id: 1,
    name: 'Anchor',
    price: 120,
  });
  expect((await client.POST('/products', { body: {} })).error).toMatchObject({ statusCode: 404 });
});

async function startOpenAi(behave: Behaviour) {
  const upstream = await startUpstream(behave);
  const { resilience } = await startContext();
  const fetch = resilience.createFetch({ key: 'openai', circuitBreaker: { minimumCalls: 2 } });
  return {
    upstream,
    openai: new OpenAI({ baseURL: upstream.url, apiKey: 'test', fetch, maxRetries: 0 }),
  };
}
const question = { model: 'fake', messages: [] };

it("streams the openai SDK's events as they come, and hangs up when it stops reading", async () => {
  const { openai, upstream } = await startOpenAi((response) =>
    response.setHeader('content-type', 'text/event-stream').write('data: {"id":"first"}\n\n'),
  );
  const ids = [];
  for await (const event of await openai.chat.completions.create({ ...question, stream: true })) {
    ids.push(event.id);
    break;
  }
  expect(ids).toEqual(['first']);
  await expectSoon(() => upstream.seen).toMatchObject([
    { headers: { authorization: 'Bearer test' }, aborted: true },
  ]);
});

it("uploads the openai SDK's files", async () => {
  const { openai, upstream } = await startOpenAi(json({ id: 'file-1' }));
  const file = await toFile(Buffer.from('the contents'), 'a.txt');
  expect(await openai.files.create({ file, purpose: 'batch' })).toMatchObject({ id: 'file-1' });
  expect(upstream.seen[0]!.body).toContain('the contents');
});

it("keeps the openai SDK's own errors until the circuit opens", async () => {
  const { openai, upstream } = await startOpenAi(status(500));
  const ask = () => errorOf(openai.chat.completions.create(question));
  expect(await ask()).toBeInstanceOf(OpenAI.InternalServerError);
  await ask();
  expect((await ask()).cause).toMatchObject({ code: 'CIRCUIT_OPEN' });
  expect(upstream.seen).toHaveLength(2);
});
