import { existsSync } from 'node:fs';
import type { Trust } from '../../api/fields.ts';
import { mapValues } from '../../api/records.ts';
import { assignments } from '../arguments/assignments.ts';
import { parseStore } from '../arguments/store-directive.ts';
import { chooseResources } from '../cluster/resources.ts';
import { type LocalCharm, readLocalCharm, uploadParts } from '../cluster/upload.ts';
import { Interrupted } from '../cluster/waiting.ts';
import { type DeployRequest, deployCharm, prepareDeploy, uploadsOf } from '../operations/deploy.ts';
import { printDryRun, reportChange, type WriteOptions } from '../terminal/changes.ts';
import { namespaceOf, openSession, sessionIfAny } from '../terminal/session.ts';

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
  watch?: boolean;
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

async function requestFrom(
  options: DeployOptions,
  source: string,
  local: LocalCharm | undefined,
): Promise<DeployRequest> {
  const { channel, revision, base, charmhubUrl: url, scale, trust, baseImage, arch } = options;
  const given = (words: string[] | undefined, form: string) => Object.fromEntries(assignments(words, form));
  return {
    charm: local ? { local } : { charmhub: { name: source.replace(/^ch:/, ''), channel, revision, base, url } },
    config: given(options.config, 'OPTION=VALUE'),
    storage: mapValues(given(options.storage, 'STORE=SIZE[,CLASS]'), parseStore),
    resources: await chooseResources(given(options.resource, 'RESOURCE=IMAGE or RESOURCE=./FILE'), local?.charm),
    switch: options.switch,
    scale,
    trust,
    baseImage,
    arch,
  };
}

async function watch(options: DeployOptions, dir: string, application: string | undefined): Promise<void> {
  const { openWorkingCopy, Watch } = await import('../operations/watch.ts');
  const session = await openSession(options);
  const copy = await openWorkingCopy(session, dir, application);
  const request = { ...(await requestFrom(options, dir, copy.base)), application };
  const watching = new Watch(session, dir, copy, request, options);
  await reportChange(session, await watching.deploy(), options);
  await session.interruptible((signal) => watching.run(signal));
  const keep = copy.isSource ? 'pack and deploy the charm' : 'deploy without --watch';
  throw new Interrupted(
    `stopped watching; any edits stay in force: ${keep} to keep them, or go back with \`hookline discard-edits ${watching.application}\``,
  );
}

export async function deploy(options: DeployOptions, source: string, application: string | undefined): Promise<void> {
  if (options.watch) return watch(options, source, application);
  const local = await localCharm(source, options);
  const request = { ...(await requestFrom(options, source, local)), application };
  if (options.dryRun) {
    const namespace = await namespaceOf(options);
    const change = await prepareDeploy(await sessionIfAny(options), namespace, request);
    const parts = uploadsOf(request).flatMap((upload) => uploadParts(upload, namespace));
    return printDryRun(change, options, parts);
  }
  const session = await openSession(options);
  await reportChange(session, await deployCharm(session, request, options), options);
}
