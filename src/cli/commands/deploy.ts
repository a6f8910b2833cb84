import { existsSync } from 'node:fs';
import type { Application, ApplicationSpec } from '../../api/application.ts';
import { sameJson } from '../../api/digest.ts';
import type { Trust } from '../../api/fields.ts';
import { keepOnly } from '../../api/records.ts';
import { messageOf } from '../../api/text.ts';
import { checkConfig } from '../../charm/config.ts';
import { applications } from '../../kube/resources.ts';
import { requestFor } from '../../workload/spec/resources.ts';
import { assignments } from '../arguments/assignments.ts';
import { parseStore } from '../arguments/store-directive.ts';
import { type Change, confirm, manifestOf, printDryRun, report, type WriteOptions, write } from '../cluster/change.ts';
import { namespaceOf, openSession, requireModel, type Session, sessionIfAny } from '../cluster/session.ts';
import { type LocalCharm, readLocalCharm, settleUpload, storeUpload, uploadParts } from '../cluster/upload.ts';
import { patched } from '../manifests/merge-patch.ts';
import { requireValid } from '../manifests/schemas.ts';
import { note, progress } from '../terminal/terminal.ts';
import { interruptible } from '../terminal/waiting.ts';

interface DeployOptions extends WriteOptions {
  scale?: number;
  config?: string[];
  resource?: string[];
  storage?: string[];
  trust?: Trust;
  channel?: string;
  revision?: number;
  base?: string;
  baseImage?: string;
  charmhubUrl?: string;
  switch?: boolean;
  arch: string;
}

async function localCharm(source: string, { channel, revision, base }: DeployOptions): Promise<LocalCharm | undefined> {
  if (source.startsWith('ch:')) return undefined;
  if (/^[a-z][a-z0-9-]*$/.test(source)) {
    if (!existsSync(`${source}/metadata.yaml`)) return undefined;
    throw new Error(`${source} is also a folder here: write ./${source} for that, or ch:${source} for Charmhub's`);
  }
  if ((channel ?? revision ?? base) === undefined) return readLocalCharm(source);
  throw new Error('--channel, --revision and --base are for Charmhub: leave them out for a local charm');
}

/** A refresh stays on its channel and base unless told otherwise, and leaves a pinned revision behind. */
function charmhubSource(name: string, before: ApplicationSpec | undefined, options: DeployOptions) {
  const kept = before?.charm.charmhub?.name === name ? before.charm.charmhub : undefined;
  const { channel = kept?.channel, base = kept?.base, charmhubUrl: url = kept?.url, revision } = options;
  return { charmhub: { name, channel, revision, base, url } };
}

function specFor(
  source: string,
  local: LocalCharm | undefined,
  before: ApplicationSpec | undefined,
  options: DeployOptions & { switchFrom?: string },
) {
  const { scale, trust, switchFrom, baseImage = before?.charm.baseImage } = options;
  const charm = local ? { upload: local.digest } : charmhubSource(source, before, options);
  const config = Object.fromEntries(assignments(options.config, 'OPTION=VALUE'));
  const stores = assignments(options.storage, 'STORE=SIZE[,CLASS]').map(([name, text]) => [name, parseStore(text)]);
  const resources = {
    // The revisions of resources belong to the release that is being left.
    ...keepOnly(before?.resources ?? {}, ({ revision }) => revision === undefined),
    ...Object.fromEntries(
      assignments(options.resource, 'RESOURCE=IMAGE').map(([name, text]) => [
        name,
        /^\d+$/.test(text) ? { revision: Number(text) } : { image: text },
      ]),
    ),
  };
  const unlessEmpty = (record: object) => (Object.keys(record).length > 0 ? record : undefined);
  return patched(
    { ...before, charm: undefined, resources: undefined },
    {
      charm: { ...charm, baseImage, switchFrom },
      scale,
      trust,
      config: unlessEmpty(local ? checkConfig(local.charm, config) : config),
      resources: unlessEmpty(resources),
      storage: unlessEmpty(Object.fromEntries(stores)),
    },
  ) as ApplicationSpec;
}

/** The operator resolves a channel only when the spec changes, so a refresh within one has to name the new revision. */
async function followingChannel(
  spec: ApplicationSpec,
  before: Application | undefined,
  arch: string,
): Promise<ApplicationSpec> {
  const { charmhub } = spec.charm;
  const request = requestFor(spec);
  const isSameSource = request && before && sameJson(request, requestFor(before.spec));
  if (!isSameSource || !charmhub || charmhub.revision !== undefined) return spec;
  const { openSources } = await import('../cluster/sources.ts');
  await using sources = openSources({ arch });
  const { revision } = await sources.resolve(request).catch((cause: unknown) => {
    throw new Error(`${messageOf(cause)}; name the one to refresh to with --revision`, { cause });
  });
  if (revision === before.status?.charm?.revision) return spec;
  return { ...spec, charm: { ...spec.charm, charmhub: { ...charmhub, revision } } };
}

async function send(
  session: Session,
  change: Change<Application>,
  local: LocalCharm | undefined,
  options: DeployOptions,
) {
  const uploads = new Set([local?.digest, change.before?.spec.charm.upload?.toLowerCase()]);
  try {
    const written = await interruptible(async (signal) => {
      if (local) await storeUpload(session, local, signal, progress());
      return write(session, change);
    });
    return { written, verdict: await confirm(session, change, written, options) };
  } finally {
    await interruptible(async () => {
      for (const digest of uploads) if (digest) await settleUpload(session, digest);
    }).catch((error: unknown) => note(`warning: an unused upload may be left: ${messageOf(error)}`));
  }
}

export async function deploy(options: DeployOptions, argument: string, given: string | undefined): Promise<void> {
  const local = await localCharm(argument, options);
  const source = argument.replace(/^ch:/, '');
  const metadata = { name: given ?? local?.charm.name ?? source, namespace: await namespaceOf(options) };
  const session = options.dryRun ? await sessionIfAny(options) : await openSession(options);
  const before = await session?.kube.get(applications, metadata);
  const [running, coming] = [before?.status?.charm?.name, local?.charm.name ?? source];
  const switchFrom = running === coming ? undefined : running;
  if (switchFrom && !options.switch) {
    const fix = `give another name, or add --switch to hand its volumes and secrets to ${coming}`;
    throw new Error(`application ${metadata.name} runs charm ${running}: ${fix}`);
  }

  const wanted = specFor(source, local, before?.spec, { ...options, switchFrom });
  const spec = await followingChannel(wanted, before, options.arch);
  const change = { resource: applications, before, after: { metadata: before?.metadata ?? metadata, spec } };
  if (options.dryRun || !session)
    return printDryRun(change, options, local ? uploadParts(local, metadata.namespace) : []);

  requireValid(manifestOf(applications, change.after));
  await requireModel(session);
  const { written, verdict } = await send(session, change, local, options);
  await report(session, change, written, verdict, options);
}
