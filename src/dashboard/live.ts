/**
 * Asks the command, again and again. It answers from its caches, so polling costs the cluster nothing, and a page that
 * has been cut off needs no more than its next answer.
 */
import { useEffect, useState } from 'preact/hooks';
import type { Answer, Query, Question } from './questions.ts';

const pollMs = 1000;
const retryMs = 2000;
/** Longer than the command waits for the cluster, whose error says more. */
const patienceMs = 70_000;
/** The overview never waits for the cluster, so its silence means that the command is suspended or cut off. */
const overviewPatienceMs = 10_000;

/** Local storage belongs to one port, and lets a link open in a new tab. */
const keyItem = 'hookline-key';

export interface Failure {
  /** 0 if the command did not answer. */
  code: number;
  message: string;
}

async function ask(path: string, withinMs: number, key = localStorage.getItem(keyItem)): Promise<string | Failure> {
  try {
    const headers = { authorization: `Bearer ${encodeURIComponent(key ?? '')}` };
    const response = await fetch(path, { headers, signal: AbortSignal.timeout(withinMs) });
    const text = await response.text();
    return response.ok ? text : { code: response.status, message: text };
  } catch {
    return { code: 0, message: '`hookline dashboard` does not answer' };
  }
}

/** Stores a key only if it is right, so that no link can put a wrong one in its place. */
export async function signIn(key: string): Promise<Failure | undefined> {
  const reply = await ask('/api/overview', patienceMs, key);
  if (typeof reply !== 'string') return reply;
  localStorage.setItem(keyItem, key);
  return undefined;
}

export interface Live<T> {
  /** The last answer. It stays through a failure, unless the thing is gone. */
  data?: T;
  failure?: Failure;
}

export function useLive<Name extends Question>(
  question: Name,
  query: Query<Name>,
  isFinal?: (answer: Answer<Name>) => boolean,
): Live<Answer<Name>> {
  const path = `/api/${question}?${new URLSearchParams(query)}`;
  const [state, setState] = useState<Live<Answer<Name>> & { path?: string }>({});
  useEffect(() => {
    let isWanted = true;
    let data: Answer<Name> | undefined;
    let shown: string | Failure | undefined;
    async function poll(): Promise<void> {
      const reply = await ask(path, question === 'overview' ? overviewPatienceMs : patienceMs);
      if (!isWanted) return;
      const failure = typeof reply === 'string' ? undefined : reply;
      if (reply !== shown) {
        data = typeof reply === 'string' ? JSON.parse(reply) : reply.code === 404 ? undefined : data;
        setState({ path, data, failure });
      }
      shown = reply;
      if (data && isFinal?.(data)) return;
      // A hidden tab gets no frames, and so stops asking.
      setTimeout(() => requestAnimationFrame(() => isWanted && void poll()), failure ? retryMs : pollMs);
    }
    void poll();
    return () => {
      isWanted = false;
    };
  }, [question, path, isFinal]);
  return state.path === path ? state : {};
}
