// Runs in an app that has none of the optional peers, so loading one would fail. What only a
// subpath needs is installed, so that is looked for.
const { deepEqual, match, rejects } = require('node:assert/strict');
const { existsSync } = require('node:fs');

async function main() {
  const optional = Object.keys(require('nestjs-breakwater/package.json').peerDependenciesMeta);
  deepEqual(
    optional.filter((name) => existsSync(`node_modules/${name}`)),
    [],
  );

  require('reflect-metadata');
  const { ResilienceModule } = require('nestjs-breakwater');
  deepEqual(
    Object.keys(require.cache).filter((path) => /node_modules\/(yaml|dot-properties)\//.test(path)),
    [],
  );

  const start = async (endpoints) => {
    const root = ResilienceModule.forRoot({ endpoints });
    const options = { logger: false, abortOnError: false, forceCloseConnections: true };
    const app = await require('@nestjs/core').NestFactory.create(root, options);
    await app.listen(0, '127.0.0.1');
    return app;
  };
  await rejects(start({ metrics: true }), /npm install prom-client/);

  const app = await start({ dashboard: true });
  const page = await fetch(`${await app.getUrl()}/resilience`);
  match(await page.text(), /<script/);
  await app.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
