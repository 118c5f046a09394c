import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { AdminAction } from '../../admin/admin-reply.js';
import type { CommandRow, OptionRow } from '../view.js';
import { Icon, Section } from './parts.js';
import { post, type Result } from './server.js';

const LIFETIMES = {
  'until undone': '',
  'for 5 minutes': '5m',
  'for 30 minutes': '30m',
  'for 4 hours': '4h',
};

interface Intent {
  readonly action: AdminAction;
  readonly question: string;
  readonly body?: object;
  /** It can be given a lifetime. */
  readonly lapses?: boolean;
}

const FORCE_OPEN: Intent = {
  action: 'force',
  question: 'Refuse every call',
  body: { state: 'open' },
  lapses: true,
};
const FORCE_CLOSED: Intent = {
  ...FORCE_OPEN,
  question: 'Let calls through, however many fail',
  body: { state: 'closed' },
};
const RELEASE: Intent = { action: 'release', question: 'Let the circuit decide again' };
const RESET: Intent = { action: 'reset', question: 'Close the circuit and forget its failures' };
const CLEAR: Intent = { action: 'clear', question: 'Undo every force and changed option' };

function text(form: HTMLFormElement, name: string): string {
  return (new FormData(form).get(name) as string | null)?.trim() ?? '';
}

/** The server reads numbers, durations and switches from text. */
function changeIn(form: HTMLFormElement): Intent {
  const [path, value] = [text(form, 'path'), text(form, 'value')];
  const options = path.split('.').reduceRight<unknown>((inner, name) => ({ [name]: inner }), value);
  return {
    action: 'configure',
    question: `Set ${path} to ${value}`,
    body: { options },
    lapses: true,
  };
}

function onSubmit(handle: (form: HTMLFormElement) => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    handle(event.currentTarget as HTMLFormElement);
  };
}

interface Props {
  readonly row: CommandRow;
  readonly options: readonly OptionRow[];
  readonly admin: string;
  readonly inFleet: boolean;
}

/** Every action asks first, since one stray click could take a dependency away from a whole fleet. */
export function Actions({ row, options, admin, inFleet }: Props): JSX.Element {
  const [intent, setIntent] = useState<Intent | undefined>(undefined);
  const [result, setResult] = useState<Result | undefined>(undefined);
  const confirm = useRef<HTMLButtonElement>(null);
  const report = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => confirm.current?.focus(), [intent]);

  const propose = (next: Intent | undefined): void => {
    setResult(undefined);
    setIntent(next);
    if (next === undefined) report.current!.focus();
  };
  const perform = async ({ action, body }: Intent, lifetime: string): Promise<void> => {
    propose(undefined);
    setResult(
      await post(`${admin}/${action}`, { key: row.key, ...body, for: lifetime || undefined }),
    );
  };
  const button = (label: string, next: Intent, enabled: boolean): JSX.Element => (
    <button disabled={!enabled} onClick={() => propose(next)}>
      {label}
    </button>
  );

  return (
    <Section title="Actions">
      <div class="controls">
        {button('Force open', FORCE_OPEN, true)}
        {button('Force closed', FORCE_CLOSED, true)}
        {button('Release', RELEASE, row.forced !== undefined)}
        {button('Reset', RESET, row.settings.circuit !== undefined)}
        {button('Clear overrides', CLEAR, row.forced !== undefined || row.reconfigured)}
      </div>
      <form class="controls" onSubmit={onSubmit((form) => propose(changeIn(form)))}>
        <input
          name="path"
          aria-label="Option"
          placeholder="Option"
          list="paths"
          autocapitalize="off"
          required
        />
        <datalist id="paths">
          {options.map(({ path }) => (
            <option value={path} />
          ))}
        </datalist>
        <input name="value" aria-label="Value" placeholder="Value" autocapitalize="off" required />
        <button>Change</button>
      </form>
      {intent && (
        <form
          class="controls confirm"
          onSubmit={onSubmit((form) => void perform(intent, text(form, 'for')))}
        >
          <b id="question">
            {intent.question}
            {inFleet && ', on every replica'}?
          </b>
          {intent.lapses && (
            <select name="for" aria-label="How long">
              {Object.entries(LIFETIMES).map(([label, value]) => (
                <option value={value}>{label}</option>
              ))}
            </select>
          )}
          <button ref={confirm} class="primary" aria-describedby="question">
            Confirm
          </button>
          <button type="button" onClick={() => propose(undefined)}>
            Cancel
          </button>
        </form>
      )}
      <p ref={report} role="status" class="result" tabindex={-1}>
        {result && <Icon tone={result.ok ? 'good' : 'bad'} />}
        {result?.message}
      </p>
    </Section>
  );
}
