import type { Application } from '../../api/application.ts';
import { userSecretUri } from '../../lifecycle/secrets/user-secrets.ts';
import { legibleContent, secretContent } from '../arguments/secret-content.ts';
import { type Applied, dryRunManifest } from '../cluster/change.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import * as edits from '../operations/edit-secret.ts';
import * as grants from '../operations/grant-secret.ts';
import { listSecrets, type SecretQuery, type SecretView, showSecrets } from '../operations/secrets.ts';
import { revisionOf } from '../secrets/stored.ts';
import type { WriteOptions } from '../terminal/changes.ts';
import { printData, printManifests } from '../terminal/output.ts';
import { namespaceOf, type Options, openSession } from '../terminal/session.ts';
import { note, say, table } from '../terminal/terminal.ts';

type SecretOptions = WriteOptions & StateOptions;

interface ContentOptions extends SecretOptions {
  file?: string;
  description?: string;
  autoPrune?: boolean;
}

const withUri = ({ id, ...rest }: SecretView) => ({ uri: `secret:${id}`, ...rest });

export async function secrets(options: Options & StateOptions): Promise<void> {
  const all = (await listSecrets(await openSession(options), options)).map(withUri);
  if (options.output) return printData(all, options.output);
  const rows = all.map((one) => [
    one.uri,
    one.name ?? one.label ?? '',
    one.owner ?? `secret/${one.secretName}`,
    String(one.revision),
    one.grants.map(({ application, unit }) => unit ?? application).join(', '),
  ]);
  process.stdout.write(table(['URI', 'Name', 'Owner', 'Revision', 'Granted to'], rows));
}

export async function showSecret(options: Options & StateOptions & SecretQuery, reference: string): Promise<void> {
  const [secret, ...others] = await showSecrets(await openSession(options), reference, options);
  if (!secret || others.length > 0) {
    throw new Error(
      `several secrets have the label ${JSON.stringify(reference)}: give a URI from \`hookline secrets\``,
    );
  }
  printData(
    { ...withUri(secret), content: secret.content && legibleContent(secret.content) },
    options.output ?? 'yaml',
  );
}

export async function addSecret(options: ContentOptions, name: string, words: string[]): Promise<void> {
  const content = await secretContent(words, options.file);
  if (!content) throw new Error('a secret needs content: give KEY=VALUE, KEY#file=PATH or --file');
  const request = { name, content, description: options.description };
  const secret = options.dryRun
    ? edits.secretManifest(await namespaceOf(options), request)
    : await edits.addSecret(await openSession(options), request);
  const uri = userSecretUri(secret.metadata);
  if (!options.dryRun) return options.output ? printData({ uri }, options.output) : say(uri);
  printManifests([secret], options.output);
  note(`its URI will be ${uri}`);
}

export async function updateSecret(options: ContentOptions, reference: string, words: string[]): Promise<void> {
  const { description, autoPrune } = options;
  const edit = { content: await secretContent(words, options.file), description, autoPrune };
  if (Object.values(edit).every((value) => value === undefined))
    throw new Error('nothing to update: give KEY=VALUE, --file, --description or --auto-prune');
  const { secret, isChanged } = await edits.updateSecret(await openSession(options), reference, edit, options);
  say(`secret/${secret.metadata.name} ${isChanged ? 'configured' : 'unchanged'}, at revision ${revisionOf(secret)}`);
}

export async function removeSecret(options: SecretOptions & { revision?: number }, reference: string): Promise<void> {
  const { secret, isGone } = await edits.removeSecret(await openSession(options), reference, options);
  say(`${isGone ? '' : `revision ${options.revision} of `}secret/${secret.metadata.name} removed`);
}

function reportAll(all: Applied<Application>[], { output }: Options): void {
  for (const { subject, effect } of all) (output ? note : say)(`${subject} ${effect}`);
  if (output)
    printManifests(
      all.map(({ object }) => object),
      output,
    );
}

export async function grantSecret(options: SecretOptions, secret: string, applications: string[]): Promise<void> {
  const [session, request] = [await openSession(options), { secret, applications }];
  if (!options.dryRun) return reportAll(await grants.grantSecret(session, request, options), options);
  printManifests((await grants.prepareGrant(session, request, options)).map(dryRunManifest), options.output);
}

export async function revokeSecret(options: SecretOptions, secret: string, applications: string[]): Promise<void> {
  const [session, request] = [await openSession(options), { secret, applications }];
  if (!options.dryRun) return reportAll(await grants.revokeSecret(session, request, options), options);
  printManifests((await grants.prepareRevoke(session, request, options)).map(dryRunManifest), options.output);
}
