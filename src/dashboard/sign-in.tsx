import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Failure, signIn } from './live.ts';
import { useTitle } from './navigation.ts';
import { Message } from './parts.tsx';

export function SignIn({ onDone }: { onDone(): void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState<Failure>();
  useTitle('Key needed');
  useEffect(() => input.current?.focus(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const refusal = await signIn(input.current?.value.replace(/^\s*Key:/, '').trim() ?? '');
    if (refusal) setFailure(refusal);
    else onDone();
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="/dashboard.svg" alt="" width="40" height="40" />
        <h1>Paste your key</h1>
        <p>
          <code>hookline dashboard</code> prints a new one each time it starts. It keeps this machine's other users away
          from your cluster.
        </p>
        <input ref={input} aria-label="Key" placeholder="Key" autocomplete="off" spellcheck={false} required />
        {failure && (
          <p role="alert" data-health="failing">
            <Message text={failure.code === 401 ? 'That is not the key of this dashboard.' : failure.message} />
          </p>
        )}
        <button type="submit" class="primary">
          Open the dashboard
        </button>
      </form>
    </main>
  );
}
