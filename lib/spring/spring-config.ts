import { fileURLToPath } from 'node:url';
import * as v from 'valibot';
import { ResilienceConfigError } from '../errors.js';
import type { ResilienceOptions } from '../module-options.js';
import { logger } from '../nest/logger.js';
import { parseOrThrow } from '../options/mistakes.js';
import { flag, mustBe, name, section } from '../options/schema-parts.js';
import { unlessEmpty } from './defined.js';
import { Environment } from './environment.js';
import { Findings } from './findings.js';
import { moduleOptions } from './module-options.js';
import { activeProfiles, documentsFor } from './profiles.js';
import { overlay, type Document } from './property.js';
import { splitList } from './section.js';
import { readFile, readProfileFiles } from './sources/read-file.js';
import { readObject } from './sources/read-object.js';

export interface SpringConfigOptions {
  /** The active profiles, as a list or separated by commas. Default: `spring.profiles.active`. */
  profiles?: string | readonly string[];
  /** `false` keeps this application out of Eureka; lookups still work. Default: as configured. */
  register?: boolean;
  /** Services that get Ribbon's defaults without a section of their own. Default: none. */
  services?: readonly string[];
}

const names = v.pipe(
  v.unknown(),
  v.transform((input) => (typeof input === 'string' ? splitList(input) : input)),
  v.array(name, mustBe('a list of names')),
);
const optionsSchema = section({ profiles: names, register: flag, services: names });

function convert(
  caller: string,
  given: SpringConfigOptions,
  documents: readonly Document[],
  documentsOf: (profile: string) => Document[],
): ResilienceOptions {
  const { profiles, register = true, services: named } = parseOrThrow(caller, optionsSchema, given);
  const findings = new Findings();
  const active = activeProfiles(documents, profiles, findings);
  const applying = [documents, ...Array.from(active, documentsOf)].flatMap((each) =>
    documentsFor(each, active, findings),
  );
  const result = moduleOptions(new Environment(overlay(applying), findings), register, named);
  const warnings = findings.allWarnings();
  if (unlessEmpty(result) === undefined && warnings.length === 0)
    warnings.push(
      `${caller} found no Hystrix, Ribbon or Eureka setting to apply, and none of Resilience4j or Feign`,
    );
  for (const warning of warnings) logger.warn(warning);
  return result;
}

/**
 * Reads `application.yml` or `application.properties`, and the active profiles' files beside it,
 * into options for `ResilienceModule.forRoot()`. Of several paths, the later outranks the earlier.
 */
export function loadSpringConfig(
  path: string | URL | readonly (string | URL)[],
  options: SpringConfigOptions = {},
): ResilienceOptions {
  const caller = 'loadSpringConfig()';
  const files = [path]
    .flat()
    .map((each) =>
      each instanceof URL ? fileURLToPath(each) : parseOrThrow(`${caller} path`, name, each),
    );
  return convert(caller, options, files.flatMap(readFile), (profile) =>
    files.flatMap((file) => readProfileFiles(file, profile)),
  );
}

/** As `loadSpringConfig`, for a parsed configuration. A list stands for a file's documents. */
export function fromSpringConfig(
  config: object,
  options: SpringConfigOptions = {},
): ResilienceOptions {
  const caller = 'fromSpringConfig()';
  const documents = [config].flat().map((each: unknown) => {
    if (typeof each === 'object' && each !== null) return readObject(each, caller);
    throw new ResilienceConfigError([
      `${caller}: needs an object; for a file, use loadSpringConfig()`,
    ]);
  });
  return convert(caller, options, documents, () => []);
}
