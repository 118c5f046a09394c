import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

const STORED_AS = 'breakwater-theme';
const system = matchMedia('(prefers-color-scheme: dark)');

/** Follows the system until the viewer chooses otherwise. */
export function ThemeSwitch(): JSX.Element {
  const systemTheme = system.matches ? 'dark' : 'light';
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORED_AS));
  const theme = chosen ?? systemTheme;
  const other = theme === 'dark' ? 'light' : 'dark';
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);

  const choose = (): void => {
    if (other === systemTheme) localStorage.removeItem(STORED_AS);
    else localStorage.setItem(STORED_AS, other);
    setChosen(localStorage.getItem(STORED_AS));
  };
  return (
    <button onClick={choose} aria-label={`Use the ${other} theme`}>
      {other === 'dark' ? 'Dark' : 'Light'}
    </button>
  );
}
