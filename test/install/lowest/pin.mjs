// Pins each peer in ./package.json to the lowest version that its range allows.
import { readFileSync, writeFileSync } from 'node:fs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const lowest = Object.fromEntries(
  Object.entries(manifest.peerDependencies).map(([name, range]) => [
    name,
    /^\^(\d+\.\d+\.\d+)/.exec(range)[1],
  ]),
);
console.log(lowest);

const nest = lowest['@nestjs/core'];
Object.assign(manifest.devDependencies, lowest, {
  // What the tests use beside the peers, in versions that go with them.
  '@nestjs/platform-express': nest,
  '@nestjs/platform-fastify': nest,
  '@nestjs/platform-socket.io': nest,
  '@nestjs/platform-ws': '11.0.5',
  '@nestjs/testing': nest,
  '@nestjs/swagger': '11.0.3',
  '@nestjs/graphql': '13.0.2',
  '@nestjs/apollo': '13.0.2',
  '@apollo/server': '^4.11.3',
});
writeFileSync('package.json', JSON.stringify(manifest, null, 2));
