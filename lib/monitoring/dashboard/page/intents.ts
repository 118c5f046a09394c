import { nested } from '../../../commands/option-paths.js';
import type { AdminAction } from '../../admin/admin-reply.js';
import { optionText, readOption } from '../../admin/option-text.js';
import type { OptionRow } from '../view.js';

/** What an operator is about to do, and the question that they must answer first. */
export interface Intent {
  readonly action: AdminAction;
  readonly question: string;
  readonly body?: object;
  /** It can be given a lifetime. */
  readonly lapses?: boolean;
}

export const FORCE_OPEN: Intent = {
  action: 'force',
  question: 'Refuse every call',
  body: { state: 'open' },
  lapses: true,
};
export const FORCE_CLOSED: Intent = {
  ...FORCE_OPEN,
  question: 'Let calls through, however many fail',
  body: { state: 'closed' },
};
export const RELEASE: Intent = { action: 'release', question: 'Let the circuit decide again' };
export const RESET: Intent = {
  action: 'reset',
  question: 'Close the circuit and forget its failures',
};
export const CLEAR: Intent = { action: 'clear', question: 'Undo every force and changed option' };

/** Asks about the value as the app will read it, with its unit. Or says what is wrong with it. */
export function toChange(
  path: string,
  text: string,
  options: readonly OptionRow[],
): Intent | string {
  const read = readOption(path, text);
  if ('mistake' in read) return read.mistake;
  const old = options.find((option) => option.path === path);
  return {
    action: 'configure',
    question: `Change ${path} ${old ? `from ${old.value} ` : ''}to ${optionText(path, read.value)}`,
    body: { options: nested(path, text) },
    lapses: true,
  };
}

export function toUndo({ path, value, change }: OptionRow): Intent {
  return {
    action: 'undo',
    question: `Change ${path} from ${value} back to ${change!.original}`,
    body: { option: path },
  };
}
