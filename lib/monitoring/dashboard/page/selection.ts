import { useEffect, useState } from 'preact/hooks';

/** Marks a step of the history that has the list as the step before it. */
const FROM_LIST = 'from the list';

export function linkTo(key: string): string {
  return `#${new URLSearchParams({ command: key })}`;
}

function keyIn(url: string): string | null {
  return new URLSearchParams(new URL(url).hash.slice(1)).get('command');
}

/** The open command lives in the address, so that it can be pasted into a chat. */
export function useSelection(): [key: string | null, clear: () => void] {
  const [key, setKey] = useState(() => keyIn(location.href));
  useEffect(() => {
    const follow = ({ oldURL }: HashChangeEvent): void => {
      const next = keyIn(location.href);
      if (next !== null && keyIn(oldURL) === null) history.replaceState(FROM_LIST, '');
      setKey(next);
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const clear = (): void => {
    // Closing takes back the step that opening added, so that Back leaves the page.
    if (history.state === FROM_LIST) history.back();
    else history.replaceState(null, '', location.href.split('#')[0]);
    setKey(null);
  };
  return [key, clear];
}
