import { useEffect, useState } from 'preact/hooks';

const POLL_INTERVAL = 1000;
const PATIENCE = 5000;
/** Everything that the page fetches lies at a fixed path from its own. */
const BASE = location.origin + location.pathname.replace(/\/*$/, '/');

function request(path: string, init?: RequestInit): Promise<Response> {
  return fetch(new URL(path, BASE), {
    ...init,
    redirect: 'manual',
    signal: AbortSignal.timeout(PATIENCE),
  });
}

function troubleWith({ status, type }: Response): string {
  if (type === 'opaqueredirect') return 'The request was redirected. Reload to sign in again.';
  return status === 401 || status === 403
    ? `Access was refused (${status}).`
    : `The app answered with status ${status}.`;
}

export interface Polled<T> {
  /** The last that arrived, even while there is trouble. */
  readonly data?: T;
  readonly at?: Date;
  readonly trouble?: string;
  readonly paused?: boolean;
}

async function load<T>(path: string): Promise<Polled<T>> {
  try {
    const response = await request(path);
    if (!response.ok) return { trouble: troubleWith(response) };
    return { data: (await response.json()) as T, at: new Date(), trouble: undefined };
  } catch {
    return { trouble: 'The app is not answering.' };
  }
}

/** Asks again a second after each answer or failure, while the tab is showing. */
export function usePolled<T>(path: string): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useEffect(() => {
    let stopped = false;
    const poll = async (): Promise<void> => {
      if (stopped) return;
      const paused = document.hidden;
      const news = paused ? {} : await load<T>(path);
      if (!stopped) {
        setPolled((before) => (paused && before.paused ? before : { ...before, ...news, paused }));
      }
      setTimeout(poll, POLL_INTERVAL);
    };
    void poll();
    return () => void (stopped = true);
  }, [path]);
  return polled;
}

export interface Result {
  readonly ok: boolean;
  readonly message: string;
}

export async function post(path: string, body: object): Promise<Result> {
  try {
    const response = await request(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (response.type === 'opaqueredirect') return { ok: false, message: troubleWith(response) };
    const { message } = (await response.json()) as { message?: unknown };
    return {
      ok: response.ok,
      message: typeof message === 'string' ? message : troubleWith(response),
    };
  } catch {
    return { ok: false, message: 'No answer came. The change may or may not have been made.' };
  }
}
