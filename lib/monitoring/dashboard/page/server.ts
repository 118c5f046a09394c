import { useEffect, useState } from 'preact/hooks';
import type { AdminAction, AdminReply } from '../../admin/admin-reply.js';
import type { Tone } from './assess.js';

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

function isRefused({ status }: Response): boolean {
  return status === 401 || status === 403;
}

function troubleWith(response: Response): string {
  const { status, type } = response;
  if (type === 'opaqueredirect') return 'The request was redirected. Reload to sign in again.';
  return isRefused(response)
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
  readonly tone: Tone;
  readonly message: string;
}

export async function post(admin: string, action: AdminAction, body: object): Promise<Result> {
  try {
    const response = await request(`${admin}/${action}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    // A guard or a proxy may answer with anything.
    const { message, forced } = (await response.json().catch(() => ({}))) as Partial<AdminReply>;
    if (typeof message !== 'string') return { tone: 'bad', message: troubleWith(response) };
    if (isRefused(response)) return { tone: 'bad', message: `${troubleWith(response)} ${message}` };
    if (!response.ok) return { tone: 'bad', message };
    return { tone: forced && action !== 'force' ? 'warn' : 'good', message };
  } catch {
    return { tone: 'bad', message: 'No answer came. The change may or may not have been made.' };
  }
}
