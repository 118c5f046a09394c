// Runs in an app that has none of the optional packages, so loading one would fail. What only a
// subpath needs is installed, so that is looked for.
const { deepEqual, match } = require('node:assert/strict');

async function main() {
  require('reflect-metadata');
  const { ResilienceModule } = require('nestjs-breakwater');
  const loaded = Object.keys(require.cache);
  deepEqual(
    loaded.filter((path) =>
      /node_modules\/(yaml|dot-properties|ioredis|@opentelemetry)\//.test(path),
    ),
    [],
  );

  const root = ResilienceModule.forRoot({ endpoints: { dashboard: true } });
  const app = await require('@nestjs/core').NestFactory.create(root, {
    logger: false,
    forceCloseConnections: true,
  });
  await app.listen(0, '127.0.0.1');
  const page = await fetch(`${await app.getUrl()}/resilience`);
  match(await page.text(), /<script/);
  await app.close();
}

void main();
