/** Works out what may come next on a command line, from the commands' own declarations and from the model. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Argument, Command, Option } from 'commander';
import { defaultStateNamespace } from '../../api/names.ts';
import type { NameKind } from '../operations/live-names.ts';

/** By the name of an operand, or else by a command's name and that, or by a flag. */
const liveNames: Record<string, NameKind[]> = {
  unit: ['units'],
  application: ['applications'],
  applications: ['applications'],
  'application[:endpoint]': ['applications'],
  'units-or-applications': ['applications', 'units'],
  'kind/name': ['applications', 'relationObjects'],
  'application-or-kind/name': ['applications', 'relationObjects'],
  relation: ['relations'],
  action: ['actions'],
  'hooks-or-actions': ['hooks', 'actions'],
  'option[=value]': ['options'],
  'destroy-model name': ['models'],
  '--namespace': ['models'],
  '--reset': ['options'],
  '--remote-unit': ['units'],
};

/** A cluster that does not answer must not freeze the shell. */
const patienceMs = 3000;

/** The shell's words, less their quotes. The last is the one being typed, and may be empty. */
function wordsOf(line: string): string[] {
  const words = line.match(/(?:\\.|'[^']*'?|"[^"]*"?|[^\s\\'"])+/g) ?? [];
  const isAfterWord = !line.endsWith(words.at(-1) ?? ' ');
  return [...words, ...(isAfterWord ? [''] : [])].map((word) => word.replace(/\\(.)|['"]/g, '$1'));
}

interface Place {
  command: Command;
  operands: string[];
  /** The flags' values so far, by attribute name. */
  values: Record<string, string>;
  /** The flag whose value comes next. */
  pending?: Option;
  isAfterFlags?: boolean;
}

const optionsOf = (command: Command): Option[] => [...command.options, ...(command.parent?.options ?? [])];
const optionNamed = (command: Command, flag: string) =>
  optionsOf(command).find(({ long, short }) => [long, short].includes(flag));

function advance(place: Place, word: string): Place {
  const { command, operands, values, pending } = place;
  if (pending) return { ...place, pending: undefined, values: { ...values, [pending.attributeName()]: word } };
  if (word === '--') return { ...place, isAfterFlags: true };
  if (word.startsWith('-') && !place.isAfterFlags) {
    const [flag = '', value] = word.split(/=(.*)/s);
    const option = optionNamed(command, flag);
    const next = { ...place, pending: option?.required ? option : undefined };
    return next.pending && value !== undefined ? advance(next, value) : next;
  }
  const named = command.commands.find((one) => one.name() === word || one.aliases().includes(word));
  return named ? { ...place, command: named } : { ...place, operands: [...operands, word] };
}

async function lookUp(kinds: NameKind[] | undefined, { values, operands }: Place): Promise<string[]> {
  if (!kinds) return [];
  const [{ lookups }, { openSession }] = await Promise.all([
    import('../operations/live-names.ts'),
    import('../terminal/session.ts'),
  ]);
  const stateNamespace = values.stateNamespace ?? process.env.HOOKLINE_STATE_NAMESPACE ?? defaultStateNamespace;
  const context = { session: await openSession(values), subject: operands[0], stateNamespace };
  const found = Promise.all(kinds.map((kind) => lookups[kind](context).catch(() => [])));
  return (await Promise.race([found, sleep(patienceMs, [], { ref: false })])).flat();
}

type Candidate = [word: string, description?: string];

async function valuesFor(target: Option | Argument | undefined, keys: string[], place: Place): Promise<Candidate[]> {
  const kinds = keys.map((key) => liveNames[key]).find(Boolean);
  return (target?.argChoices ?? (await lookUp(kinds, place).catch(() => []))).map((word) => [word]);
}

async function candidates(place: Place, word: string): Promise<Candidate[]> {
  const { command, operands, pending } = place;
  const help = command.createHelp();
  if (pending) return valuesFor(pending, [pending.long ?? ''], place);
  if (word.startsWith('-') && !place.isAfterFlags) {
    const [flag = '', value] = word.split(/=(.*)/s);
    const option = value === undefined ? undefined : optionNamed(command, flag);
    if (option) return (await valuesFor(option, [flag], place)).map(([one]) => [`${flag}=${one}`]);
    const options = [...help.visibleOptions(command), ...(command.parent?.options ?? [])];
    return options.map(({ long = '', description }) => [long, description]);
  }
  if (!command.parent) return help.visibleCommands(command).map((one) => [one.name(), one.description()]);
  const last = command.registeredArguments.at(-1);
  const operand = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  return operand ? valuesFor(operand, [`${command.name()} ${operand.name()}`, operand.name()], place) : [];
}

/** `line` ends at the cursor. Prints a word on each line, with any description after a tab. */
export async function complete(program: Command, line: string): Promise<void> {
  const [, ...before] = wordsOf(line);
  const word = before.pop() ?? '';
  const place = before.reduce(advance, { command: program, operands: [], values: {} });
  // A charm chooses the names of its options, and a shell inserts a word as it is.
  const fitting = (await candidates(place, word)).filter(([one]) => one.startsWith(word) && /^[\w./:=@-]+$/.test(one));
  process.stdout.write(fitting.map((candidate) => `${candidate.join('\t')}\n`).join(''));
}
