import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Overview } from '../view.js';
import { linkTo } from './selection.js';

interface Props {
  readonly commands: Overview['commands'];
  readonly selected: string | null;
  readonly deselect: () => void;
}

/** Answers a link to a command that is not there. If it turns up, it is offered and never opened. */
export function MissingCommand({ commands, selected, deselect }: Props): JSX.Element | null {
  const [missing, setMissing] = useState<string | null>(null);
  const exists = (key: string | null): boolean => commands.some((row) => row.key === key);
  const found = exists(selected);
  useLayoutEffect(() => {
    if (selected === null) return;
    setMissing(found ? null : selected);
    if (!found) deselect();
  }, [selected, found]);

  if (missing === null) return null;
  return (
    <p role="alert" class="notice warn dismissible">
      {exists(missing) ? (
        <span>
          <a href={linkTo(missing)}>Open {missing}</a>, which has now appeared.
        </span>
      ) : (
        <span>
          There is no command named <b>{missing}</b>. Some appear only with their first call.
        </span>
      )}
      <button onClick={() => setMissing(null)}>Dismiss</button>
    </p>
  );
}
