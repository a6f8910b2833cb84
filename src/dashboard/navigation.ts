/** Moving about the page: by its address, and by keyboard. */
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { addressOf, type Place, placeOf } from './address.ts';

export function usePlace(): Place {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return placeOf(hash);
}

export const go = (place: Place): void => location.assign(addressOf(place));

/** Leaves no step for the Back button. */
export const amend = (place: Place): void => location.replace(addressOf(place));

export function useTitle(...parts: (string | undefined)[]): void {
  const title = [...parts, 'Hookline'].filter(Boolean).join(' · ');
  useEffect(() => {
    document.title = title;
  }, [title]);
}

/** Single keys, except while somebody types or a dialog is open. */
export function useShortcuts(actions: Record<string, () => void>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const action = latest.current[event.key];
      const isTaken = event.target instanceof Element && event.target.closest('input, dialog');
      if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

const directions: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const directionOf = (event: KeyboardEvent): [x: number, y: number] | undefined =>
  event.altKey || event.metaKey ? undefined : directions[event.key];

/** Of `candidates`, the nearest to `from` in a direction. Straying to the side counts double. */
export function nearest(from: Element, candidates: Iterable<HTMLElement>, [x, y]: [number, number]) {
  const origin = from.getBoundingClientRect();
  const ranked = [...candidates].flatMap((element) => {
    const { left, top } = element.getBoundingClientRect();
    const [across, down] = [left - origin.left, top - origin.top];
    const ahead = across * x + down * y;
    return ahead > 1 ? [{ element, distance: ahead + 2 * Math.abs(across * y + down * x) }] : [];
  });
  return ranked.sort((a, b) => a.distance - b.distance)[0]?.element;
}
