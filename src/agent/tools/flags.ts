/** Juju's command line: flags anywhere, `--` ends them, and a boolean flag never takes the next word. */

/** A mistake in the arguments, which exits with 2 where any other error exits with 1. */
export class UsageError extends Error {}

/** Each key lists a flag's names, as in `r|relation`. It is read by the first. */
export type Flags = Record<string, 'string' | 'boolean'>;

export const quote = (text: string): string => JSON.stringify(text);

const dashed = (name: string): string => (name.length === 1 ? `-${name}` : `--${name}`);

export class Arguments {
  readonly positional: string[] = [];
  wantsHelp = false;
  readonly #values = new Map<string, string | boolean>();

  constructor(words: string[], flags: Flags) {
    const rest = words.values();
    for (const word of rest) {
      if (word === '--') for (const later of rest) this.positional.push(later);
      else if (word === '--help' || word === '-h') this.wantsHelp = true;
      else if (word.length > 1 && word.startsWith('-')) this.#readFlag(word, rest, flags);
      else this.positional.push(word);
    }
  }

  string(name: string): string | undefined {
    return this.#values.get(name) as string | undefined;
  }

  boolean(name: string): boolean {
    return this.#values.get(name) === true;
  }

  /** The positional arguments, of which there may be this many. */
  atMost(count: number): (string | undefined)[] {
    const extra = this.positional.slice(count);
    if (extra.length > 0) throw new UsageError(`unrecognized args: [${extra.map(quote).join(' ')}]`);
    return this.positional;
  }

  #readFlag(word: string, rest: Iterator<string>, flags: Flags): void {
    const [, name = '', attached] = /^--([^=]*)(?:=(.*))?$/s.exec(word) ?? /^-(.)(?:=?(.+))?$/s.exec(word) ?? [];
    const key = Object.keys(flags).find((names) => names === name || names.split('|').includes(name));
    if (!key) throw new UsageError(`option provided but not defined: ${dashed(name)}`);
    const value = flags[key] === 'boolean' ? parseBoolean(attached ?? 'true', name) : (attached ?? rest.next().value);
    if (value === undefined) throw new UsageError(`option needs an argument: ${dashed(name)}`);
    this.#values.set(key.split('|')[0] as string, value);
  }
}

function parseBoolean(text: string, flag: string): boolean {
  if (/^(1|t|true)$/i.test(text)) return true;
  if (/^(0|f|false)$/i.test(text)) return false;
  throw new UsageError(`invalid value ${quote(text)} for option ${dashed(flag)}: expected true or false`);
}

/** `ops` before 3.4 reads the hook's storage id from the line `-s  (= data/0)`, so the layout matters. */
export function helpText(name: string, usage: string, flags: Flags, defaults: Record<string, string> = {}): string {
  const options = Object.keys(flags).map((key) => {
    const names = key.split('|').map(dashed).join(', ');
    return defaults[key] ? `${names}  (= ${defaults[key]})\n` : `${names}\n`;
  });
  const synopsis = `Usage: ${name} [options] ${usage}`.trimEnd();
  return options.length > 0 ? `${synopsis}\n\nOptions:\n${options.join('')}` : `${synopsis}\n`;
}
