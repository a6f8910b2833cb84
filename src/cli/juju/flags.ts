/** Flags as Juju reads them. Loaded by every command, so kept light. */
import { Command, InvalidArgumentError, Option, type ParseOptionsResult } from 'commander';
import { durationPattern } from '../../api/quantities.ts';

/** Arguments that make no sense, whatever is in the model. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

const reasons = new WeakMap<Option, string>();

/** A flag of Juju's that has no meaning here. It is declared so that it can be refused with the reason. */
export function refused(flags: string, reason: string): Option {
  const option = new Option(flags).hideHelp();
  reasons.set(option, reason);
  return option;
}

export function checkRefusals(command: Command): void {
  for (const option of command.options) {
    const reason = reasons.get(option);
    if (reason && command.getOptionValueSource(option.attributeName()) === 'cli') {
      throw new Error(`${option.long ?? option.short} is not supported: ${reason}`);
    }
  }
}

/** `--format`, whose default is the first choice, and `--output`. */
export const formats = (...choices: string[]): Option[] => [
  new Option('--format <format>', 'how to print it').choices(choices).default(choices[0]),
  new Option('-o, --output <file>', 'write it to this file'),
];

/** Takes `a,b`, and may be repeated. */
export const commaList = (text: string, before: string[] = []): string[] => [
  ...before,
  ...text.split(',').filter(Boolean),
];

export function goDuration(text: string): string {
  if (text === '0') return '0s';
  if (durationPattern.test(text)) return text;
  throw new InvalidArgumentError('Write a number with a unit, such as 30s, 5m or 1h30m.');
}

/** Go's flag parser lets a switch take a value, as in `--trust=false`. Commander does not. */
export class JujuCommand extends Command {
  #flagsComeFirst = false;

  override createCommand(name?: string): Command {
    return new JujuCommand(name);
  }

  override passThroughOptions(): this {
    this.#flagsComeFirst = true;
    return super.passThroughOptions();
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    return super.parseOptions(this.parent ? this.#withPlainSwitches(args) : args);
  }

  #optionFor(flag: string): Option | undefined {
    return this.options.find(({ long, short }) => flag === long || flag === short);
  }

  #withPlainSwitches(args: string[]): string[] {
    const [word, ...rest] = args;
    if (word === undefined || word === '--' || (this.#flagsComeFirst && !word.startsWith('-'))) return args;
    if (this.#optionFor(word)?.required) return [...args.slice(0, 2), ...this.#withPlainSwitches(args.slice(2))];
    return [...this.#plain(word), ...this.#withPlainSwitches(rest)];
  }

  #plain(word: string): string[] {
    const [, flag = '', value] = /^(--?[\w-]+)=(.*)$/s.exec(word) ?? [];
    const option = this.#optionFor(flag);
    if (!option || value === undefined) return [word];
    if (option.required) return [flag, value];
    if (/^(true|t|1)$/i.test(value)) return [flag];
    if (!/^(false|f|0)$/i.test(value))
      throw new UsageError(`${flag} takes true or false, not ${JSON.stringify(value)}`);
    const opposite = flag.replace('--', '--no-');
    return this.#optionFor(opposite) ? [opposite] : [];
  }
}
