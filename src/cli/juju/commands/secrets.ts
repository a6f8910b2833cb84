/** Juju's secret commands. A user secret is a readable Secret, and a grant is an entry of `spec.secrets`. */
import { unlessEmpty } from '../../../api/records.ts';
import { messageOf, plural } from '../../../api/text.ts';
import { userSecretUri } from '../../../lifecycle/secrets/user-secrets.ts';
import { legibleContent, secretContent } from '../../arguments/secret-content.ts';
import * as edits from '../../operations/edit-secret.ts';
import * as grants from '../../operations/grant-secret.ts';
import { listSecrets, type SecretView, showSecrets } from '../../operations/secrets.ts';
import type { Content } from '../../secrets/stored.ts';
import { say, table } from '../../terminal/terminal.ts';
import { commaList, UsageError } from '../flags.ts';
import { print } from '../output.ts';
import { modelOf, type Options, openModel, promptly, state } from '../session.ts';

interface ContentOptions extends Options {
  file?: string;
  info?: string;
  name?: string;
  autoPrune?: boolean;
}

interface ShowOptions extends Options {
  owner?: string;
  reveal?: boolean;
  revision?: number;
  revisions?: boolean;
}

const waiting = { ...state, ...promptly };

/** Juju's keys are narrower than Kubernetes'. */
async function contentFrom(words: string[], { file }: ContentOptions): Promise<Content | undefined> {
  const content = await secretContent(words, file).catch((cause: unknown) => {
    throw new UsageError(messageOf(cause), { cause });
  });
  const invalid = Object.keys(content ?? {}).find((key) => key.length > 253 || !/^[a-z](?:-?[a-z0-9]){2,}$/.test(key));
  if (invalid === undefined) return content;
  throw new UsageError(`key ${JSON.stringify(invalid)} not valid: write three or more of a-z and 0-9, a letter first`);
}

export async function addSecret(options: ContentOptions, name: string, words: string[]): Promise<void> {
  if (name === '') throw new UsageError('a secret needs a name');
  const content = await contentFrom(words, options);
  if (!content) throw new UsageError('missing secret value or filename');
  const secret = await edits.addDistinctSecret(await openModel(options), { name, content, description: options.info });
  say(userSecretUri(secret.metadata));
}

/** As in Juju, an empty `--info` or `--name` changes nothing. */
export async function updateSecret(options: ContentOptions, reference: string, words: string[]): Promise<void> {
  const { info, name, autoPrune } = options;
  const content = await contentFrom(words, options);
  const edit = { content, description: info || undefined, name: name || undefined, autoPrune };
  if (Object.values(edit).every((value) => value === undefined))
    throw new Error('at least one attribute to update must be specified');
  await edits.updateSecret(await openModel(options), reference, edit, waiting);
}

export async function removeSecret(options: ShowOptions, reference: string): Promise<void> {
  const { revision } = options;
  if (revision === 0) throw new UsageError('revisions start at 1: leave out --revision to remove the whole secret');
  await edits.removeSecret(await openModel(options), reference, { ...waiting, revision });
}

function grantRequest(secret: string, list: string): grants.GrantRequest {
  const applications = commaList(list);
  if (applications.length === 0) throw new UsageError('missing application name');
  return { secret, applications };
}

export async function grantSecret(options: Options, secret: string, list: string): Promise<void> {
  const request = grantRequest(secret, list);
  await grants.grantSecret(await openModel(options), request, waiting);
}

export async function revokeSecret(options: Options, secret: string, list: string): Promise<void> {
  const request = grantRequest(secret, list);
  await grants.revokeSecret(await openModel(options), request, waiting);
}

const tagOf = (name: string): string => (name.includes('/') ? `unit-${name.replace('/', '-')}` : `application-${name}`);

function listed(secret: SecretView, model: string, { format, revisions }: ShowOptions) {
  const { revision, checksum, expires, rotate: rotation, rotates, owner = '<model>' } = secret;
  const { description, name, label, created, updated } = secret;
  const content = secret.content && legibleContent(secret.content);
  return {
    ...{ revision, checksum, expires, rotation, rotates, owner, description, name, label, created, updated },
    content: content && format === 'json' ? { Data: content } : content,
    revisions: (revisions ? secret.revisions : undefined)?.map(({ revision, created, expires }) => ({
      revision,
      backend: `${model}-local`,
      created,
      updated: created,
      expires,
    })),
  };
}

function ago(time: string): string {
  const seconds = Math.floor((Date.now() - Date.parse(time)) / 1000);
  if (seconds >= 86_400) return time.slice(0, 10);
  if (seconds >= 3600) return `${plural(Math.floor(seconds / 3600), 'hour')} ago`;
  if (seconds >= 60) return `${plural(Math.floor(seconds / 60), 'minute')} ago`;
  return seconds >= 2 ? `${seconds} seconds ago` : 'just now';
}

export async function secrets(options: ShowOptions): Promise<void> {
  const { owner, revisions } = options;
  if (owner && !/^(application|unit|model)-./.test(owner)) {
    throw new Error(`invalid owner ${JSON.stringify(owner)}: write application-NAME, unit-NAME-NUMBER or model-UUID`);
  }
  const session = await openModel(options);
  const modelTag = owner?.startsWith('model-') && `model-${(await modelOf(session)).status?.uuid}`;
  const all = await listSecrets(session, { ...state, revisions });
  const chosen = all.filter((one) => !owner || owner === (one.owner ? tagOf(one.owner) : modelTag));
  const rows = chosen.map(({ id, name = '-', owner = '<model>', rotate = '', revision, updated }) => [
    id,
    name,
    owner,
    rotate,
    String(revision),
    ago(updated),
  ]);
  print(options, Object.fromEntries(chosen.map((one) => [one.id, listed(one, session.namespace, options)])), () =>
    table(['ID', 'Name', 'Owner', 'Rotation', 'Revision', 'Last updated'], rows),
  );
}

export async function showSecret(options: ShowOptions, reference: string): Promise<void> {
  const { reveal, revision, revisions } = options;
  if (revisions && (reveal || revision))
    throw new UsageError(`specify either --revisions or ${reveal ? '--reveal' : '--revision'} but not both`);
  const session = await openModel(options);
  const [found, model] = await Promise.all([
    showSecrets(session, reference, { ...state, reveal, revision: revision || undefined }),
    modelOf(session),
  ]);
  const shown = found.map((secret) => {
    const access = secret.grants.map(({ application, unit, scope = `model-${model.status?.uuid}` }) => ({
      target: tagOf(unit ?? application),
      scope,
      role: 'view',
    }));
    return [secret.id, { ...listed(secret, session.namespace, options), access: unlessEmpty(access) }];
  });
  print(options, Object.fromEntries(shown));
}
