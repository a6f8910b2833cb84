const shortNames = {
  statefulset: ['sts'],
  application: ['app', 'capp'],
  model: ['cmodel'],
  relation: ['crel'],
  action: ['caction'],
};

type TargetKind = keyof typeof shortNames;

/** Reads `KIND/NAME` in any of kubectl's spellings. A bare name is an application's. */
export function parseTarget<Kind extends TargetKind>(
  text: string,
  kinds: Kind[],
  ifUnit?: string,
): { kind: Kind; name: string } {
  const [, written = 'application', name] = /^(?:([^/.]+)[^/]*\/)?([^/]+)$/.exec(text) ?? [];
  const kind = kinds.find((one) => [one, `${one}s`, ...shortNames[one]].includes(written.toLowerCase()));
  if (kind && name) return { kind, name };
  const forms = kinds.map((one) => `${one}/NAME`).join(', ');
  const aside = ifUnit && /\/\d+$/.test(text) ? `; ${ifUnit}` : '';
  throw new Error(`cannot tell what ${JSON.stringify(text)} is: write one of ${forms}${aside}`);
}
