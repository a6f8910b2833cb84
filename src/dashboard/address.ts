/** What the page shows, as the part of its address after `#`. It names nothing of the viewer, so it can be shared. */
export const views = ['graph', 'applications', 'timeline'] as const;
export type View = (typeof views)[number];

const parameters = ['filter', 'app', 'relation', 'why', 'from', 'unit', 'hook', 'at', 'key'] as const;

/**
 * `app` opens an application, `relation` a relation, `why` the model's own state, and `unit`, `hook` and `at` a hook's
 * output. `from` narrows a timeline to one burst. `key` comes only from the command, and the page takes it out at once.
 */
export type Place = { model?: string; view?: View } & Partial<Record<(typeof parameters)[number], string>>;

export type ModelPlace = Place & { model: string };

export function addressOf(place: Place): string {
  const { model, view = 'graph' } = place;
  const path = model ? `${encodeURIComponent(model)}${view === 'graph' ? '' : `/${view}`}` : '';
  const query = new URLSearchParams(
    parameters.flatMap((name): [string, string][] => (place[name] ? [[name, place[name]]] : [])),
  );
  // Both are allowed here, and units and times are easier to read with them.
  const search = String(query).replaceAll('%2F', '/').replaceAll('%3A', ':');
  return `#/${path}${search && `?${search}`}`;
}

export function placeOf(address: string): Place {
  const [, model, view, search] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(address) ?? [];
  const query = new URLSearchParams(search);
  const given = parameters.flatMap((name) => (query.get(name) ? [[name, query.get(name)]] : []));
  return { model: model || undefined, view: views.find((one) => one === view), ...Object.fromEntries(given) };
}

/** Where a model's name leads, or the address of another dashboard, whose port differs. */
export function placeOfPasted(text: string): Place {
  const { key: _, ...place } = placeOf(text.trim().replace(/^[^#]*(?=#)|^https?:.*/, ''));
  return place;
}

/** The same view, with no panel open. */
export const withoutPanel = ({ model, view, filter, from }: Place): Place => ({ model, view, filter, from });
