/**
 * Takes a live Juju model over, in two runs. The first stops Juju's agents. Only a dump that is taken after that is
 * final, so the second takes such a dump, restores it as a backup, and replaces the pods.
 */
import { randomBytes } from 'node:crypto';
import { sameJson } from '../../api/digest.ts';
import { annotations } from '../../api/names.ts';
import { someOf } from '../../api/text.ts';
import { models, secrets, volumes } from '../../kube/resources.ts';
import { isRetained } from '../../workload/volumes/ownership.ts';
import { stopAgent } from '../adopt/agents.ts';
import { removeLeftovers } from '../adopt/leftovers.ts';
import { couldBeJuju, isJujuLockedOut, lockJujuOut } from '../adopt/lockout.ts';
import { takeoverOf } from '../adopt/objects.ts';
import { type AdoptionRecord, dropRecord, loadRecord, saveRecord, type Takeover } from '../adopt/record.ts';
import { rollOut } from '../adopt/rollout.ts';
import { surveyModel } from '../adopt/survey.ts';
import { backupFrom } from '../adopt/translation/backup.ts';
import type { Dump } from '../adopt/translation/dump.ts';
import { factsIn } from '../adopt/translation/heard.ts';
import { type Adoptable, type JujuModel, leads, staleUnits, unitsOf } from '../adopt/translation/juju-model.ts';
import { checkFrozen, lateSecrets, obstaclesTo } from '../adopt/translation/obstacles.ts';
import { type Summary, summaryOf } from '../adopt/translation/summary.ts';
import { undo } from '../adopt/undo.ts';
import type { Backup } from '../backup/contents.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { checkNamespaces, restoreModel } from './restore.ts';

export interface AdoptOptions extends StateOptions {
  /** Further Kubernetes users that Juju's controller acts as. */
  jujuUser?: string[];
  /** For each wait. */
  timeout: string;
}

export interface AdoptionPlan extends Summary {
  obstacles: string[];
  /** Left out if there are obstacles. */
  ready?: { model: JujuModel<Adoptable>; backup: Backup };
}

type Stage =
  | { kind: 'adopted' }
  /** Hookline has the model's state, and the dump is no longer needed. */
  | { kind: 'restored'; takeover: Takeover }
  | { kind: 'with-juju'; record?: AdoptionRecord };

async function stageOf(session: Session, { config }: Dump, options: AdoptOptions): Promise<Stage> {
  const { kube, namespace: name } = session;
  await checkNamespaces(kube, name, options);
  for (const user of options.jujuUser ?? []) {
    if (!(await couldBeJuju(session, user)))
      throw new Error(
        `${user} may not change namespace ${name}, so Juju's controller is not that user: check --juju-user`,
      );
  }
  const [record, model] = await Promise.all([loadRecord(session, options), kube.get(models, { name })]);
  if (record?.undoing) throw new Error(`the adoption of ${name} is half undone: finish that first, with --undo`);
  if (record && record.uuid !== config.uuid)
    throw new Error(`the dump is of another model ${name} than the one being adopted, whose UUID is ${record.uuid}`);
  if (record?.takeover)
    return model && !model.metadata.annotations?.[annotations.restoring]
      ? { kind: 'restored', takeover: record.takeover }
      : { kind: 'with-juju', record };
  if (model?.status?.uuid === config.uuid) return { kind: 'adopted' };
  if (model || (await kube.get(secrets, { namespace: options.stateNamespace, name: `model.${name}` })))
    throw new Error(`Hookline already has a model ${name}, and a namespace holds only one: remove that first`);
  return { kind: 'with-juju', record };
}

async function plan(
  session: Session,
  dump: Dump,
  record: AdoptionRecord | undefined,
  options: AdoptOptions,
): Promise<AdoptionPlan> {
  const found = await surveyModel(session, dump, options.jujuUser ?? []);
  const described = { ...summaryOf(found), obstacles: obstaclesTo(found) };
  if (described.obstacles.length > 0) return described;
  const model = found as JujuModel<Adoptable>;
  const backup = backupFrom(model, {
    heard: record?.heard ?? factsIn(dump),
    stateNamespace: options.stateNamespace,
    now: Date.now(),
    newTicketKey: () => randomBytes(24).toString('base64url'),
  });
  return { ...described, ready: { model, backup } };
}

/** Changes nothing. */
export async function planAdoption(session: Session, dump: Dump, options: AdoptOptions): Promise<AdoptionPlan> {
  const stage = await stageOf(session, dump, options);
  if (stage.kind === 'with-juju') return plan(session, dump, stage.record, options);
  throw new Error(`model ${session.namespace} is Hookline's already: leave out --dry-run to see what is left to do`);
}

/** Undefined if the dump may be out of date. Every agent has then been stopped, so that the next one is final. */
async function carryOver(
  session: Session,
  dump: Dump,
  before: AdoptionRecord | undefined,
  options: AdoptOptions & { saveBackup(backup: Backup): Promise<void> },
): Promise<Takeover | undefined> {
  const { kube, onProgress } = session;
  const { ready, obstacles } = await plan(session, dump, before, options);
  if (!ready) throw new Error(`model ${session.namespace} cannot be adopted as it is:\n  ${obstacles.join('\n  ')}`);
  checkFrozen(dump);
  const { model, backup } = ready;
  const stale = staleUnits(model);
  if (before?.takeover && stale.length > 0) {
    const names = someOf(stale.map(({ name }) => name));
    throw new Error(`the dump is older than what Juju has of ${names}: give the last one, or undo and start again`);
  }

  await options.saveBackup(backup);
  const names = backup.volumes.map(({ metadata }) => metadata.name);
  for (const volume of model.volumes.filter((one) => names.includes(one.metadata.name) && !isRetained(one)))
    await kube.patch(volumes, volume.metadata, { spec: { persistentVolumeReclaimPolicy: 'Retain' } });

  // The leaders stop last, so that no follower's agent is left to take a lease that runs out.
  const units = unitsOf(dump)
    .toSorted((a, b) => Number(leads(a)) - Number(leads(b)))
    .map(({ name }) => name);
  const record = {
    uuid: dump.config.uuid,
    heard: factsIn(dump),
    ...before,
    units: [...new Set([...(before?.units ?? []), ...units])],
  };
  if (stale.length > 0) {
    if (!sameJson(record, before)) await saveRecord(session, record, options);
    for (const unit of units.filter((name) => !model.marks[name])) {
      onProgress({ kind: 'step', message: `stopping Juju's agent of ${unit}` });
      await stopAgent(session, unit, options.timeout);
    }
    return undefined;
  }

  const takeover = record.takeover ?? (await takeoverOf(kube, model));
  if (!record.takeover) await saveRecord(session, { ...record, takeover }, options);
  await lockJujuOut(session, model.jujuUsers, options);
  const [late] = lateSecrets({ dump, secrets: await kube.list(secrets, { namespace: session.namespace }) });
  if (late) throw new Error(late);
  await restoreModel(session, backup, { ...options, wait: false });
  return takeover;
}

/**
 * `saveBackup` is called before anything changes. After `agents-stopped`, call this again with a new dump. `unguarded` is
 * an adopted model whose lockout is gone.
 */
export async function adoptModel(
  session: Session,
  dump: Dump,
  options: AdoptOptions & { saveBackup(backup: Backup): Promise<void> },
): Promise<'agents-stopped' | 'adopted' | 'unguarded'> {
  const stage = await stageOf(session, dump, options);
  if (stage.kind === 'adopted') {
    if (await isJujuLockedOut(session)) return 'adopted';
    if (!options.jujuUser?.length) return 'unguarded';
    await lockJujuOut(session, options.jujuUser, options);
    return 'adopted';
  }
  if (stage.kind === 'restored' && !(await isJujuLockedOut(session)))
    await lockJujuOut(session, stage.takeover.jujuUsers, options);
  const takeover = stage.kind === 'restored' ? stage.takeover : await carryOver(session, dump, stage.record, options);
  if (!takeover) return 'agents-stopped';
  await rollOut(session, takeover, options);
  const applications = takeover.applications.map(({ identity }) => identity.name);
  await removeLeftovers(session.kube, { name: session.namespace, uuid: dump.config.uuid, applications });
  await dropRecord(session, options);
  return 'adopted';
}

export const isBeingAdopted = async (session: Session, options: StateOptions): Promise<boolean> =>
  (await loadRecord(session, options)) !== undefined;

/** False if no adoption is under way. */
export async function undoAdoption(session: Session, options: AdoptOptions): Promise<boolean> {
  const record = await loadRecord(session, options);
  if (record) await undo(session, record, options);
  else if (await session.kube.get(models, { name: session.namespace }))
    throw new Error(
      `model ${session.namespace} is Hookline's, and only an adoption that has replaced no pod can be undone`,
    );
  return record !== undefined;
}
