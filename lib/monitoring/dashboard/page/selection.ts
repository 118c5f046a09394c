import { useEffect, useState } from 'preact/hooks';

export function linkTo(key: string): string {
  return `#${new URLSearchParams({ command: key })}`;
}

function selectedKey(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('command');
}

/** The open command lives in the address, so that it can be pasted into a chat. */
export function useSelection(): [key: string | null, clear: () => void] {
  const [key, setKey] = useState(selectedKey);
  useEffect(() => {
    const follow = (): void => setKey(selectedKey());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const clear = (): void => {
    history.replaceState(null, '', location.href.split('#')[0]);
    setKey(null);
  };
  return [key, clear];
}
