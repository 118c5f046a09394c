import * as v from 'valibot';
import { groupSchema, keyedSchema, sharedSchema, type Layer } from './command-schema.js';
import { inboundSchema, resolveInbound, type InboundSettings } from './inbound-options.js';
import type { Mistakes } from './mistakes.js';
import { NEEDS_REQUEST_SCOPE } from './check-combination.js';
import { byName, callback, flag, section } from './schema-parts.js';

/** Gives the keys that a name in `commands` stands for, when it is not a key itself. */
export type CommandMatcher = (name: string, keys: readonly string[]) => string[];

/** Features that check their own options. */
const FEATURES = {
  services: v.unknown(),
  discovery: v.unknown(),
  fleet: v.unknown(),
  shutdown: v.unknown(),
};
const besideTheFactory = v.never(
  'must stand beside the factory, since it decides what gets registered',
);

const moduleSchema = section({
  defaults: sharedSchema,
  commands: byName(keyedSchema),
  groups: byName(groupSchema),
  context: flag,
  inbound: inboundSchema,
  allowChaos: flag,
  matchCommand: callback<CommandMatcher>(),
  interceptor: besideTheFactory,
  endpoints: besideTheFactory,
  ...FEATURES,
});

/** The module's options, checked. After a mistake they are the defaults, until the boot stops. */
export class ModuleSettings {
  readonly defaults: Layer | undefined;
  readonly commands: ReadonlyMap<string, Layer>;
  readonly groups: ReadonlyMap<string, Layer>;
  readonly context: boolean;
  readonly hasRequestScope: boolean;
  readonly inbound: InboundSettings;
  readonly allowChaos: boolean;
  readonly matchCommand: CommandMatcher | undefined;
  /** As the user gave them: each feature checks its own, into the same `Mistakes`. */
  readonly unchecked: Partial<Record<keyof typeof FEATURES, unknown>>;

  constructor(
    options: object | undefined,
    readonly interceptor: boolean,
    mistakes: Mistakes,
  ) {
    const parsed = mistakes.parse('ResilienceModule', moduleSchema, options ?? {}) ?? {};
    const inbound = resolveInbound(parsed.inbound);
    this.defaults = parsed.defaults;
    this.commands = new Map(Object.entries(parsed.commands ?? {}));
    this.groups = new Map(Object.entries(parsed.groups ?? {}));
    this.context = parsed.context ?? true;
    this.hasRequestScope = this.context && interceptor;
    this.inbound = inbound;
    this.allowChaos = parsed.allowChaos ?? false;
    this.matchCommand = parsed.matchCommand;
    this.unchecked = options ?? {};
    if ((inbound.deadline || inbound.cancelOnDisconnect) && !this.hasRequestScope) {
      mistakes.add('ResilienceModule', `inbound ${NEEDS_REQUEST_SCOPE}`);
    }
  }
}
