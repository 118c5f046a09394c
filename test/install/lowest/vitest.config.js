import { fileURLToPath } from 'node:url';
import base from '../../../vitest.config.js';

const noPlatformNode = fileURLToPath(new URL('no-platform-node.js', import.meta.url));

/** Tests of what these versions do not have, by a part of their name. */
const LEFT_OUT = [
  // On @nestjs/platform-node.
  '\\bnode\\b',
  'parks at most 10,000 requests',
  'does not begin a whole queue of handlers',
  // Nest 11 sends no exception to a client of `ws`, and has no `app.use` on Fastify before `init`.
  'a gateway on ws (sends the code|keeps the headers)',
  'on fastify gives a handler its own scope after middleware',
  // Terminus 11 has no degraded status.
  'stays 200 and names an open circuit',
  // Nest 11.0 refuses it too, with a stack overflow of its own.
  'refuses the options of a lazy module',
];

export default {
  resolve: {
    alias: [...base.resolve.alias, { find: '@nestjs/platform-node', replacement: noPlatformNode }],
  },
  test: {
    ...base.test,
    // The tests in which a peer does the work.
    include: [
      'test/{internals,transports,http,otel,shutdown,inbound}/*.spec.ts',
      'test/core/{boot,features,http,observables,reach}.spec.ts',
      'test/harm/http-service.spec.ts',
      'test/transport/{auth,layers,stubs,wire-headers}.spec.ts',
      'test/services/{connecting,resending}.spec.ts',
      'test/monitoring/{endpoints,health}.spec.ts',
      'test/fleet/{client,redis-setup,shared-circuit}.spec.ts',
    ],
    // It imports the gRPC exceptions of Nest 12.
    exclude: ['test/transports/classification.spec.ts'],
    testNamePattern: new RegExp(`^(?!.*(${LEFT_OUT.join('|')}))`),
  },
};
