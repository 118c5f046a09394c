import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { CommandRow, OptionRow } from '../view.js';
import { ChangeNote } from './detail-sections.js';
import {
  CLEAR,
  FORCE_CLOSED,
  FORCE_OPEN,
  RELEASE,
  RESET,
  toChange,
  toUndo,
  type Intent,
} from './intents.js';
import { Icon, Name, Section } from './parts.js';
import { post, type Result } from './server.js';

const LIFETIMES = {
  'until undone': '',
  'for 5 minutes': '5m',
  'for 30 minutes': '30m',
  'for 4 hours': '4h',
};
const SENDING: Result = { tone: 'quiet', message: 'Sending…' };

function onSubmit(handle: (field: (name: string) => string) => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    handle((name) => (fields.get(name) as string | null)?.trim() ?? '');
  };
}

interface QuestionProps {
  readonly intent: Intent;
  readonly reach: string;
  readonly onConfirm: (lifetime: string) => void;
  readonly onCancel: () => void;
}

/** The focus goes to the question, not to Confirm, where a key that is held down would answer it. */
function Question({ intent, reach, onConfirm, onCancel }: QuestionProps): JSX.Element {
  const question = useRef<HTMLElement>(null);
  useLayoutEffect(() => question.current!.focus(), [intent]);
  return (
    <form class="controls confirm" onSubmit={onSubmit((field) => onConfirm(field('for')))}>
      <b id="question" ref={question} tabindex={-1}>
        {intent.question}
        {reach}?
      </b>
      {intent.lapses && (
        <select name="for" aria-label="How long">
          {Object.entries(LIFETIMES).map(([label, value]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
      )}
      <button class="primary" aria-describedby="question">
        Confirm
      </button>
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </form>
  );
}

interface Props {
  readonly row: CommandRow;
  readonly options: readonly OptionRow[];
  readonly admin: string;
  /** Which replicas an action will reach, to end its question with. */
  readonly reach: string;
}

/** Every action asks first, since one stray click could take a dependency away from a whole fleet. */
export function Actions({ row, options, admin, reach }: Props): JSX.Element {
  const [intent, setIntent] = useState<Intent | undefined>(undefined);
  const [result, setResult] = useState<Result | undefined>(undefined);
  const report = useRef<HTMLParagraphElement>(null);
  const isSending = result === SENDING;

  /** Text in place of an intent says why there is nothing to ask. */
  const propose = (next: Intent | string): void => {
    setResult(typeof next === 'string' ? { tone: 'bad', message: next } : undefined);
    setIntent(typeof next === 'string' ? undefined : next);
  };
  const dismiss = (): void => {
    setIntent(undefined);
    report.current!.focus();
  };
  const perform = async ({ action, body }: Intent, lifetime: string): Promise<void> => {
    dismiss();
    setResult(SENDING);
    setResult(await post(admin, action, { key: row.key, ...body, for: lifetime || undefined }));
  };
  const button = (label: string, next: Intent, enabled: boolean, name?: string): JSX.Element => (
    <button disabled={!enabled || isSending} aria-label={name} onClick={() => propose(next)}>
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
      {/* Typing withdraws the question, which was about what stood there before. */}
      <form
        class="controls"
        onInput={() => setIntent(undefined)}
        onSubmit={onSubmit((field) => propose(toChange(field('path'), field('value'), options)))}
      >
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
        <button disabled={isSending}>Change</button>
      </form>
      {options
        .filter(({ change }) => change)
        .map((option) => (
          <div key={option.path} class="controls changed">
            <span>
              <code>
                <Name text={option.path} />
              </code>{' '}
              <b>{option.value}</b> <ChangeNote {...option} />
            </span>
            {button('Undo', toUndo(option), true, `Undo ${option.path}`)}
          </div>
        ))}
      {intent && (
        <Question
          key={intent.question}
          intent={intent}
          reach={reach}
          onConfirm={(lifetime) => void perform(intent, lifetime)}
          onCancel={dismiss}
        />
      )}
      <p ref={report} role="status" class="result" tabindex={-1}>
        {result && <Icon tone={result.tone} />}
        {result?.message}
      </p>
    </Section>
  );
}
