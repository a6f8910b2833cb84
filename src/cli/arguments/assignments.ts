/** `NAME=VALUE` arguments. The value is everything after the first equals sign, as typed. */
export function assignments(words: string[] | undefined, form = 'NAME=VALUE'): [string, string][] {
  const pairs = (words ?? []).map((word): [string, string] => {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (name === undefined) throw new Error(`cannot read ${JSON.stringify(word)}: write ${form}`);
    return [name, value];
  });
  const twice = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) !== index);
  if (twice) throw new Error(`${twice[0]} is given twice: keep one`);
  return pairs;
}
