import { BadRequestException, Injectable, NotFoundException } from '@nestjs/common';
import * as v from 'valibot';
import type { CommandHandle, Receipt } from '../../commands/command-handle.js';
import { CommandRegistry } from '../../commands/command-registry.js';
import type { ManagedCommand } from '../../commands/managed-command.js';
import { leaves } from '../../commands/option-paths.js';
import { ResilienceConfigError } from '../../errors.js';
import { forcedState, policySchema, type Layer } from '../../options/command-schema.js';
import { flatten } from '../../options/flat-options.js';
import { parseOrThrow } from '../../options/mistakes.js';
import { duration, name, section } from '../../options/schema-parts.js';
import type { AdminAction, AdminReply } from './admin-reply.js';
import { durationText, optionText } from './option-text.js';

interface Change {
  readonly key: string | undefined;
  /** Completes the sentence that starts with the command's key. */
  readonly done: string;
  /** The operator expects calls to flow again, so must be told of a force that still holds. */
  readonly frees?: boolean;
  apply(command: CommandHandle): Receipt;
}

function read<Entries extends Record<string, v.GenericSchema<unknown, unknown>>>(
  body: unknown,
  entries: Entries,
): { key?: string } & { [Name in keyof Entries]?: v.InferOutput<Entries[Name]> } {
  return parseOrThrow('The body', section({ ...entries, key: name }), body) as never;
}

function required<T>(field: string, value: T | undefined): T {
  if (value === undefined) throw new ResilienceConfigError([`The body: ${field} is missing`]);
  return value;
}

function lasting(milliseconds: number | undefined): string {
  return milliseconds === undefined ? '' : ` for ${durationText(milliseconds)}`;
}

function settingsText(options: Layer): string {
  const settings = Object.entries(leaves(flatten(options)));
  if (settings.length === 0) return 'nothing changed';
  return settings.map(([path, value]) => `${path} set to ${optionText(path, value)}`).join(' and ');
}

function caveat({ forced, overrides }: ManagedCommand): string {
  if (forced === undefined) return '';
  const remedy = overrides.forced ? 'release it first' : 'its circuitBreaker.force option holds it';
  return `, but is still forced ${forced}: ${remedy}`;
}

/** Without the place in front, which only a programmer who has many options to look through needs. */
function plainly(mistake: string, key: string | undefined): string {
  const rest = key && mistake.startsWith(`${key} `) ? mistake.slice(key.length) : mistake;
  return rest.replace(/^[^:]*: (options\.)?/, '');
}

const ACTIONS: Record<AdminAction, (body: unknown) => Change> = {
  force(body) {
    const { key, state, for: lasts } = read(body, { state: forcedState, for: duration });
    return {
      key,
      done: `was forced ${required('state', state)}${lasting(lasts)}`,
      apply: (command) => command.force(state, { for: lasts }),
    };
  },
  release: (body) => ({
    key: read(body, {}).key,
    done: 'was released',
    frees: true,
    apply: (command) => command.force(undefined),
  }),
  reset: (body) => ({
    key: read(body, {}).key,
    done: 'was reset',
    frees: true,
    apply: (command) => command.reset(),
  }),
  configure(body) {
    const { key, options, for: lasts } = read(body, { options: policySchema, for: duration });
    return {
      key,
      done: `had ${settingsText(required('options', options))}${lasting(lasts)}`,
      apply: (command) => command.configure(options!, { for: lasts }),
    };
  },
  undo(body) {
    const { key, option } = read(body, { option: name });
    return {
      key,
      done: `had its change to ${required('option', option)} undone`,
      apply: (command) => command.undo(option!),
    };
  },
  clear: (body) => ({
    key: read(body, {}).key,
    done: 'had its overrides cleared',
    frees: true,
    apply: (command) => command.clearOverrides(),
  }),
};

/** Carries out what an operator asks for, and logs it. */
@Injectable()
export class Admin {
  constructor(private readonly registry: CommandRegistry) {}

  async perform(action: string, body: unknown, from: string): Promise<AdminReply> {
    const { command, done, frees, receipt } = this.apply(action, body);
    const { log } = this.registry.engine;
    log.warn(`${command.key} ${done} by an admin request from ${JSON.stringify(from)}`);

    const delivery = await receipt.delivery;
    const reach = {
      local: '',
      stored: ' on every replica',
      failed:
        ' on this replica only: the change could not be stored for the fleet, and will be tried again',
    };
    const { key, state, forced } = command;
    const message = `${key} ${done}${reach[delivery]}${frees ? caveat(command) : ''}`;
    if (delivery === 'failed') log.warn(message);
    return { key, state, forced, delivery, message };
  }

  private apply(
    action: string,
    body: unknown,
  ): Change & { command: ManagedCommand; receipt: Receipt } {
    if (!Object.hasOwn(ACTIONS, action)) {
      throw new NotFoundException(`The actions are ${Object.keys(ACTIONS).join(', ')}`);
    }
    let change: Change | undefined;
    try {
      change = ACTIONS[action as AdminAction](body);
      const command = this.registry.find(required('key', change.key));
      if (command === undefined) throw new NotFoundException('This replica has no such command');
      return { ...change, command, receipt: change.apply(command) };
    } catch (error) {
      if (!(error instanceof ResilienceConfigError)) throw error;
      throw new BadRequestException(
        error.mistakes.map((each) => plainly(each, change?.key)).join('; '),
      );
    }
  }
}
