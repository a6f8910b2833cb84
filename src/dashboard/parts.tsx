/** The small pieces that every view uses. Whatever text they are given stays text. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatAge } from '../api/quantities.ts';
import { printable } from '../api/text.ts';
import { type Health, healths } from '../views/health.ts';
import { addressOf, type Place, withoutPanel } from './address.ts';
import { healthNames, Icon, type IconName } from './icons.tsx';
import type { Failure } from './live.ts';
import { go, useShortcuts } from './navigation.ts';

type Parent = { children?: ComponentChildren };

export const Badge = ({ health, children }: { health: Health } & Parent): VNode => (
  <span class="badge" data-health={health}>
    <Icon name={health} />
    {children ?? healthNames[health]}
  </span>
);

/** How many there are of each health. */
export const Tally = ({ all }: { all: Health[] }): VNode => (
  <span class="tally">
    {healths.map((health) => {
      const count = all.filter((one) => one === health).length;
      const words = health === 'attention' && count > 1 ? 'need attention' : healthNames[health].toLowerCase();
      return count === 0 ? null : (
        <Badge key={health} health={health}>
          {count} {words}
        </Badge>
      );
    })}
  </span>
);

/** A status message. It may quote a charm, whose words must not pass for a command that Hookline advises. */
export const Plain = ({ text }: { text: string }): VNode => <bdi>{printable(text, Infinity)}</bdi>;

/** Hookline's own advice, with its `commands` set apart. */
export const Message = ({ text }: { text: string }): VNode => (
  <bdi>
    {printable(text, Infinity)
      .split(/`([^`]+)`/)
      .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
  </bdi>
);

/** Keeps line breaks and tabs, and replaces the characters that could disguise text. */
export const visible = (text: string): string => text.replace(/[^\r\n\t]+/g, (part) => printable(part, Infinity));

export const clockTime = (time: number | string): string =>
  new Date(time).toLocaleTimeString(undefined, { hourCycle: 'h23' });

/** With the date, unless that is today. */
export function dayAndTime(time: number | string): string {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clockTime(time);
  return `${date.toLocaleDateString(undefined, { month: 'short', day: 'numeric' })}, ${clockTime(time)}`;
}

export function Age({ since }: { since: string }): VNode {
  const [age, setAge] = useState('');
  useLayoutEffect(() => {
    const update = () => setAge(formatAge(Date.now() - Date.parse(since)));
    const timer = setInterval(update, 1000);
    update();
    return () => clearInterval(timer);
  }, [since]);
  return (
    <time dateTime={since} title={`Since ${dayAndTime(since)}`}>
      {age}
    </time>
  );
}

export const Empty = ({ icon, title, children }: { icon: IconName; title: string } & Parent): VNode => (
  <div class="empty">
    <span class="empty-icon">
      <Icon name={icon} />
    </span>
    <h2>{title}</h2>
    {children}
  </div>
);

/** In place of an answer that has not come. */
export function Unanswered({ failure, small }: { failure?: Failure; small?: boolean }): VNode {
  if (!failure) return <div class="loading" role="status" aria-label="Loading" />;
  const isGone = failure.code === 404;
  const sentence = (
    <p class="sentence quiet">{isGone ? <Plain text={failure.message} /> : <Message text={failure.message} />}.</p>
  );
  if (small) return sentence;
  return (
    <Empty icon={isGone ? 'search' : 'offline'} title={isGone ? 'Not found' : 'Cannot be read right now'}>
      {sentence}
    </Empty>
  );
}

/** Above an answer that is kept while newer ones fail. */
export const Outdated = ({ failure }: { failure?: Failure }): VNode | null =>
  failure ? (
    <p class="outdated" data-health="attention" role="status">
      <strong>Out of date:</strong> <Message text={failure.message} />.
    </p>
  ) : null;

export const Tool = ({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }): VNode => (
  <button type="button" class="tool" aria-label={label} title={label} onClick={onClick}>
    <Icon name={icon} />
  </button>
);

/** `onZoom` gets a factor, or undefined to show all. */
export function ZoomTools({ step, onZoom }: { step: number; onZoom(factor?: number): void }): VNode {
  const [closer, further, fit] = [() => onZoom(step), () => onZoom(1 / step), () => onZoom()];
  useShortcuts({ '+': closer, '=': closer, '-': further, '0': fit });
  return (
    <div class="zoom">
      <Tool icon="minus" label="Zoom out" onClick={further} />
      <Tool icon="plus" label="Zoom in" onClick={closer} />
      <Tool icon="fit" label="Show all" onClick={fit} />
    </div>
  );
}

/** The details beside a view. It takes the focus, and gives it back when it closes. */
export function Panel(
  props: { place: Place; title: string; about?: ComponentChildren; wide?: boolean } & Parent,
): VNode {
  const { place, title, about, wide, children } = props;
  const panel = useRef<HTMLElement>(null);
  useShortcuts({ Escape: () => go(withoutPanel(place)) });
  useEffect(() => {
    const [opener, element] = [document.activeElement, panel.current];
    element?.focus();
    return () => {
      const hasFocus = document.activeElement === document.body || element?.contains(document.activeElement);
      if (hasFocus && opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <aside class={wide ? 'panel wide' : 'panel'} aria-label={title} tabIndex={-1} ref={panel}>
      <header>
        <div>
          <h2>{title}</h2>
          <div class="about">{about}</div>
        </div>
        <a class="tool" href={addressOf(withoutPanel(place))} aria-label="Close" title="Close (Esc)">
          <Icon name="close" />
        </a>
      </header>
      <div class="panel-body">{children}</div>
    </aside>
  );
}

export const Section = ({ title, children }: { title: string; children: ComponentChildren }): VNode => (
  <section aria-label={title}>
    <h3>{title}</h3>
    {children}
  </section>
);

export const Pairs = ({ pairs }: { pairs: [string, ComponentChildren][] }): VNode => (
  <dl class="pairs">
    {pairs.map(([name, value]) => (
      <div key={name}>
        <dt>{visible(name)}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

/** A section of those facts that are known, if any is. */
export function Facts({ title, facts }: { title: string; facts: Record<string, string | undefined> }): VNode | null {
  const pairs = Object.entries(facts).flatMap(([name, value]): [string, string][] =>
    value ? [[name, visible(value)]] : [],
  );
  return pairs.length === 0 ? null : (
    <Section title={title}>
      <Pairs pairs={pairs} />
    </Section>
  );
}
