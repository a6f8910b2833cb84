const secretKey = /^[-_a-zA-Z0-9][-._a-zA-Z0-9]{0,252}$/;

function leaves(value: unknown, path: string[]): [string, string][] {
  if (typeof value !== 'object' || value === null || path.length > 32) return [[path.join('.'), String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}

/** An action's results as the keys of a Secret: each under its dotted name where they fit, and all in `results.json`. */
export function resultKeys(json: string): Map<string, Buffer> {
  const whole: [string, Buffer] = ['results.json', Buffer.from(json)];
  if (whole[1].length > 400 * 1024) return new Map([whole]);
  try {
    const single = leaves(JSON.parse(json), []).filter(([key]) => secretKey.test(key));
    return new Map([...single.map(([key, text]): [string, Buffer] => [key, Buffer.from(text)]), whole]);
  } catch {
    // The results come from the charm's container, and may not be valid JSON.
    return new Map([whole]);
  }
}
