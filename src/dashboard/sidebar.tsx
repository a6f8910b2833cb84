import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { byText } from '../api/records.ts';
import { addressOf, placeOfPasted } from './address.ts';
import { HealthIcon, Icon } from './icons.tsx';
import { go, useShortcuts } from './navigation.ts';
import { Tool } from './parts.tsx';
import type { Answer } from './questions.ts';
import { switchTheme } from './theme.ts';

const shortcuts: [keys: string[], does: string][] = [
  [['o'], 'Overview'],
  [['g', 'a', 't'], 'Graph, applications, timeline'],
  [['/'], 'Filter applications'],
  [['←', '↑', '↓', '→'], 'Move in the graph or the timeline'],
  [['Enter'], 'Open an application or a hook'],
  [['Esc'], 'Close it'],
  [['+', '-', '0'], 'Zoom in, zoom out, show all'],
  [['?'], 'This list'],
];

function Shortcuts(): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const show = () => dialog.current?.showModal();
  useShortcuts({ '?': show, o: () => go({}) });
  return (
    <>
      <Tool icon="keyboard" label="Keyboard shortcuts" onClick={show} />
      <dialog ref={dialog} class="card" aria-label="Keyboard shortcuts">
        <header>
          <h2>Keyboard shortcuts</h2>
          <Tool icon="close" label="Close" onClick={() => dialog.current?.close()} />
        </header>
        <dl>
          {shortcuts.map(([keys, does]) => (
            <div key={does}>
              <dt>{does}</dt>
              <dd>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dd>
            </div>
          ))}
        </dl>
      </dialog>
    </>
  );
}

/** For a colleague's address, and for a tenant, whose namespaces Kubernetes cannot list. */
function Open(): VNode {
  const input = useRef<HTMLInputElement>(null);
  function submit(event: Event): void {
    event.preventDefault();
    go(placeOfPasted(input.current?.value ?? ''));
    input.current?.form?.reset();
  }
  return (
    <form class="field" onSubmit={submit}>
      <Icon name="plus" />
      <input
        ref={input}
        aria-label="Open a model or an address"
        placeholder="Model or address"
        autocomplete="off"
        required
      />
    </form>
  );
}

interface Props {
  overview: Answer<'overview'>;
  current?: string;
  isStale: boolean;
}

export function Sidebar({ overview: { connection, models }, current, isStale }: Props): VNode {
  const currency = (model?: string) => (model === current ? 'page' : undefined);
  return (
    <nav class="sidebar" aria-label="Models">
      <button type="button" class="skip primary" onClick={() => document.querySelector('main')?.focus()}>
        Skip to content
      </button>
      <div class="brand">
        <img src="/dashboard.svg" alt="" width="26" height="26" />
        Hookline
      </div>
      <a class="item" href={addressOf({})} aria-current={currency()}>
        <Icon name="overview" />
        <span class="name">Overview</span>
      </a>
      <h2>Models</h2>
      <div class="items">
        {/* By name, so that a link does not move away when its model's health changes. */}
        {models
          .toSorted((a, b) => byText(a.name, b.name))
          .map(({ name, health, applications }) => (
            <a key={name} class="item" href={addressOf({ model: name })} aria-current={currency(name)}>
              <HealthIcon health={health} />
              <span class="name">{name}</span>
              <span class="count">{applications.length}</span>
            </a>
          ))}
        <Open />
      </div>
      <footer>
        <div class="connection" data-health={isStale ? 'attention' : 'ready'}>
          <span role="status">{isStale ? 'Disconnected' : 'Live'}</span>
          <small title={`Context ${connection.context}`}>{connection.context}</small>
        </div>
        <Shortcuts />
        <Tool icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </footer>
    </nav>
  );
}
