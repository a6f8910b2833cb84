export type Labels = Record<string, string>;

const TERM = /^(?:!\s*(?<absent>[\w./-]+)|(?<key>[\w./-]+)\s*(?:(?<operator>==?|!=)\s*(?<value>[\w.-]*))?)$/;

/** Matches labels as the API server does, for selectors made of `k=v`, `k!=v`, `k` and `!k`. */
export function parseSelector(selector = ''): (labels?: Labels) => boolean {
  const terms = selector.trim() === '' ? [] : selector.split(',').map((term) => parseTerm(term.trim(), selector));
  return (labels = {}) => terms.every((matches) => matches(labels));
}

function parseTerm(term: string, selector: string): (labels: Labels) => boolean {
  const { absent, key, operator, value } = TERM.exec(term)?.groups ?? {};
  if (absent) return (labels) => !Object.hasOwn(labels, absent);
  if (!key) {
    throw new Error(`cannot use label selector ${JSON.stringify(selector)}: each term must be k=v, k!=v, k or !k`);
  }
  if (!operator) return (labels) => Object.hasOwn(labels, key);
  return (labels) => (labels[key] === value) === (operator !== '!=');
}
