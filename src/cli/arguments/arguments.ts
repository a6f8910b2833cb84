/** The options that several commands share, and the checks that need no cluster. Loaded by `--help`, so kept light. */
import { InvalidArgumentError, Option } from 'commander';
import { defaultStateNamespace } from '../../api/names.ts';
import { durationPattern } from '../../api/quantities.ts';

export function duration(text: string): string {
  if (durationPattern.test(text)) return text;
  throw new InvalidArgumentError('Write a number with a unit, such as 30s, 5m or 1h30m.');
}

export function count(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Write a whole number, such as 3.');
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Write a port, from 0 to 65535.');
}

/** An empty name is most likely a script's unset variable. It would mean the current one, or every namespace. */
export function nonEmpty(text: string): string {
  if (text !== '') return text;
  throw new InvalidArgumentError('It may not be empty.');
}

export const repeated = (text: string, before: string[] = []): string[] => [...before, text];

/** Takes any case, and gives the API's. */
export function choiceAmong(choices: string[], text: string): string {
  const choice = choices.find((one) => one.toLowerCase() === text.toLowerCase());
  if (choice) return choice;
  throw new InvalidArgumentError(`Choose one of ${choices.join(', ')}.`);
}

export const oneOf = (flags: string, description: string, choices: string[]): Option =>
  new Option(flags, description).choices(choices).argParser((text) => choiceAmong(choices, text));

export const output = (): Option => oneOf('-o, --output <format>', 'print data', ['json', 'yaml']);

export const stateNamespace = (): Option =>
  new Option('--state-namespace <name>', "where the operator's ledgers are")
    .env('HOOKLINE_STATE_NAMESPACE')
    .default(defaultStateNamespace);

export const charmhubUrl = (): Option =>
  new Option('--charmhub-url <url>', "another service with Charmhub's API").env('CHARMHUB_URL');

export const arch = (): Option => new Option('--arch <name>', "the cluster's architecture").default('amd64');

export const files = (): Option =>
  new Option('-f, --filename <path>', 'a manifest, a folder of them, or - for stdin; repeatable')
    .argParser(repeated)
    .makeOptionMandatory();

export const fetching = (): Option[] => [
  charmhubUrl(),
  arch(),
  new Option('--insecure-registry <host>', 'a registry that speaks plain HTTP; repeatable').argParser(repeated),
  new Option('--registry-mirror <host=prefix>', "as the chart's registryMirrors; repeatable").argParser(repeated),
];

export const writing = (): Option[] => [
  new Option('--dry-run', 'print the manifest, and change nothing'),
  output(),
  new Option('--wait', 'wait until it is Ready').conflicts('dryRun'),
  new Option('--timeout <duration>', 'give up waiting after this long').argParser(duration),
];

function atLeastOne(text: string): number {
  if (count(text) > 0) return count(text);
  throw new InvalidArgumentError('Write 1 or more.');
}

/** A key is checked later, as an error here would quote it. */
export const saving = (): Option[] => [
  new Option('-r, --recipient <key>', 'encrypt to this age public key; repeatable').argParser(repeated),
  new Option('-R, --recipients-file <path>', 'encrypt to the keys in this file; repeatable').argParser(repeated),
  new Option('--keep <count>', "in a folder or a bucket, delete all but each model's latest").argParser(atLeastOne),
  stateNamespace(),
];

export const removing = (): Option[] => [
  new Option('--destroy-storage', 'delete the volumes, with their data').conflicts('releaseStorage'),
  new Option('--release-storage', 'keep the volumes, to import later'),
  new Option('--force', 'pass over failed hooks and cluster errors; decides nothing about storage'),
  new Option('--timeout <duration>', 'with --force, how long each step may wait').argParser(duration),
  new Option('--no-wait', 'with --force, wait for no step and run no hook'),
  new Option('--detach', 'start the removal, and do not follow it'),
  new Option('--dry-run', 'print the manifest with its removal settings, and change nothing'),
  output(),
];
