import {
  applyDecorators,
  SetMetadata,
  UseGuards,
  Version,
  VERSION_NEUTRAL,
  type CanActivate,
  type ModuleMetadata,
  type Type,
} from '@nestjs/common';
import { posix } from 'node:path';
import * as v from 'valibot';
import type { Mistakes } from '../options/mistakes.js';
import { callback, flag, mustBe, name, orOff, section } from '../options/schema-parts.js';
import type { EndpointOptions } from './endpoints-options.js';

const WHERE = 'ResilienceModule endpoints';
const NAMES = ['health', 'metrics', 'stream', 'dashboard', 'admin'] as const;
/** What `ApiExcludeEndpoint()` does, without needing `@nestjs/swagger`. */
const NotInOpenApi = SetMetadata('swagger/apiExcludeEndpoint', { disable: true });
type EndpointName = (typeof NAMES)[number];

export interface Endpoint {
  /** With a leading slash and no trailing one. */
  readonly path: string;
  /** The guards and the user's decorators, for each route handler. */
  readonly Decorated: MethodDecorator;
}

interface Endpoints extends Partial<Record<EndpointName, Endpoint>> {
  readonly imports: NonNullable<ModuleMetadata['imports']>;
}

function listOf<T>(item: v.GenericSchema<unknown, T>): v.GenericSchema<unknown, T[]> {
  return v.array(item, mustBe('a list'));
}

const guard = v.custom<CanActivate | Type<CanActivate>>(
  (input) =>
    typeof input === 'function' || typeof (input as CanActivate | null)?.canActivate === 'function',
  mustBe('a guard or its class'),
);

const entry = v.lazy((input): v.GenericSchema<unknown, boolean | EndpointOptions> => {
  if (v.is(flag, input)) return flag;
  if (typeof input !== 'string') {
    return section({ path: name, decorators: listOf(callback<MethodDecorator>()) });
  }
  return v.pipe(
    name,
    v.transform((path) => ({ path })),
  );
});

const schema = orOff(
  section({
    ...v.entriesFromList(NAMES, entry),
    guards: listOf(guard),
    imports: listOf(v.custom<Endpoints['imports'][number]>(Boolean, mustBe('a module'))),
  }),
);

/** Checks the module's `endpoints`, and gives those that are on. */
export function resolveEndpoints(options: unknown, mistakes: Mistakes): Endpoints {
  const given = mistakes.parse(WHERE, v.optional(schema), options) || {};
  const { guards = [], imports = [] } = given;
  if (given.admin && guards.length === 0) {
    mistakes.add(WHERE, 'admin needs guards, since it can open any circuit');
  }

  const endpoints: Endpoints = { imports };
  const owners = new Map<string, EndpointName>();
  const resolve = (endpoint: EndpointName, usualPath: string): string => {
    const option = given[endpoint];
    const { path: written = usualPath, decorators = [] } = typeof option === 'object' ? option : {};
    const path = posix.resolve('/', written);
    if (!option) return path;
    if (owners.has(path)) {
      mistakes.add(WHERE, `${owners.get(path)} and ${endpoint} are both at ${path}`);
    }
    owners.set(path, endpoint);
    const forOperators = endpoint === 'health' ? [] : [UseGuards(...guards), NotInOpenApi];
    // Browsers, probes and scrapers name no version of the app's API.
    const Decorated = applyDecorators(Version(VERSION_NEUTRAL), ...forOperators, ...decorators);
    endpoints[endpoint] = { path, Decorated };
    return path;
  };
  resolve('health', 'health');
  resolve('metrics', 'metrics');
  if (posix.basename(resolve('stream', 'hystrix.stream')) === 'turbine.stream') {
    mistakes.add(WHERE, "stream cannot be named turbine.stream: the fleet's stream has that name");
  }
  resolve('admin', `${resolve('dashboard', 'resilience')}/admin`);
  return endpoints;
}
