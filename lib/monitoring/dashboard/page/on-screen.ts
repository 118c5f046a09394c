import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Whether the element that takes the ref is on screen, or nearly so. */
export function useOnScreen(): [ref: RefObject<HTMLDivElement>, onScreen: boolean] {
  const ref = useRef<HTMLDivElement>(null);
  const [onScreen, setOnScreen] = useState(true);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((seen) => setOnScreen(seen.at(-1)!.isIntersecting), {
      rootMargin: '200px',
    });
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  return [ref, onScreen];
}
