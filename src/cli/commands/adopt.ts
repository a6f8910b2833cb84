import { lockoutName } from '../adopt/lockout.ts';
import { type Dump, dumpCommand, dumpIn, withoutExcerpt } from '../adopt/translation/dump.ts';
import type { Backup } from '../backup/contents.ts';
import { saveWhole, yamlOf } from '../backup/file.ts';
import { readYamlFile } from '../manifests/yaml-file.ts';
import {
  type AdoptionPlan,
  type AdoptOptions,
  adoptModel,
  isBeingAdopted,
  planAdoption,
  undoAdoption,
} from '../operations/adopt.ts';
import { printManifests } from '../terminal/output.ts';
import { type Options, openSession } from '../terminal/session.ts';
import { note, say } from '../terminal/terminal.ts';

interface Flags extends Options, AdoptOptions {
  dump?: string;
  backup?: string;
  dryRun?: boolean;
  undo?: boolean;
}

/** Not 0, so that a script does not go on to have Juju forget a model that is still its own. */
const needsAnotherDump = 3;

async function load({ dump: path, namespace }: Flags): Promise<Dump> {
  if (!path) throw new Error(`name the model's dump with --dump: \`${dumpCommand(namespace ?? 'MODEL')}\` writes it`);
  const file = await readYamlFile(path).catch((error: unknown) => {
    throw withoutExcerpt(error);
  });
  const dump = dumpIn(file);
  const { name } = dump.config;
  if (namespace && namespace !== name) throw new Error(`${file.path} is a dump of model ${name}, not of ${namespace}`);
  return dump;
}

const section = (heading: string, lines: string[]): string[] =>
  lines.length > 0 ? [`${heading}:`, ...lines.map((line) => `  ${line}`)] : [];

function printPlan({ carried, restarted, left, obstacles, ready }: AdoptionPlan, { output }: Flags): void {
  const lines = [
    ...section('Carried over', carried),
    ...section('Restarted, one at a time', restarted),
    ...section('Left with Juju', left),
    ...section('Cannot be carried, so the model is refused', obstacles),
  ];
  (output ? note : say)(lines.join('\n'));
  if (!ready) process.exitCode = 1;
  else if (output)
    printManifests([ready.backup.model, ...ready.backup.applications, ...ready.backup.relations], output);
}

const dumpAgain = (model: string): string => `\
model/${model} is not adopted yet. Juju's agents are stopped, and the workloads run on.
Only a dump from after that holds all that they have committed. Write one, and run this again with it:

  ${dumpCommand(model)} >FILE

Grant or revoke no secret in Juju after it. To go back instead: hookline adopt -n ${model} --undo`;

const unfinished = (model: string): string =>
  `the adoption of ${model} is unfinished, and some units run no hooks: run this again to go on, or with --undo to go back`;

const forgetSteps = (model: string): string => `\
model/${model} is adopted. An admission policy keeps Juju's controller out of it.
Have Juju forget the model, with exactly these flags:

  juju enable-command -m ${model} all
  juju destroy-model ${model} --force --no-wait --timeout 0s --release-storage --no-prompt

Wait until \`juju models\` no longer lists it, which can be a little after Juju says that it is destroyed. Only then:

  kubectl delete validatingadmissionpolicybinding,validatingadmissionpolicy ${lockoutName(model)}

Then delete the dumps, which hold the cluster's token, and the backup, which holds the model's passwords.`;

const unguarded = (model: string): string => `\
model/${model} is adopted, and its admission policy has been taken away. If \`juju models\` no longer lists it, all is done.
If it does, Juju can still delete it, so do not destroy it there. First run this again with the controller's Kubernetes user:

  --juju-user system:serviceaccount:controller-NAME:controller`;

export async function adopt(flags: Flags): Promise<void> {
  if (flags.undo) {
    const session = await openSession(flags);
    const wasUnderWay = await undoAdoption(session, flags);
    const outcome = wasUnderWay
      ? `is Juju's again, with its volumes on Retain; \`juju enable-command -m ${session.namespace} all\` lets it be changed`
      : 'is not being adopted, so nothing was changed';
    return say(`model/${session.namespace} ${outcome}`);
  }
  const dump = await load(flags);
  const { name } = dump.config;
  const session = await openSession({ ...flags, namespace: name });
  if (flags.output && !flags.dryRun) note('-o only prints the manifests: nothing will be adopted');
  if (flags.dryRun || flags.output) return printPlan(await planAdoption(session, dump, flags), flags);

  const path = flags.backup ?? `${name}-from-juju.yaml`;
  const save = async (backup: Backup) => {
    if (path === '-') process.stdout.write(yamlOf(backup));
    else await saveWhole(path, yamlOf(backup), 0o600);
    note(`wrote a backup to ${path}; it holds the model's passwords, so keep it as you would them`);
  };
  const outcome = await adoptModel(session, dump, { ...flags, saveBackup: save }).catch(async (error: unknown) => {
    if (await isBeingAdopted(session, flags).catch(() => false)) note(unfinished(name));
    throw error;
  });
  const next = { 'agents-stopped': dumpAgain, adopted: forgetSteps, unguarded }[outcome];
  (path === '-' ? note : say)(next(name));
  if (outcome === 'agents-stopped') process.exitCode = needsAnotherDump;
}
