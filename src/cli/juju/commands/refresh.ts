import type { Application } from '../../../api/application.ts';
import { applications } from '../../../kube/resources.ts';
import { chooseResources } from '../../cluster/resources.ts';
import { find, type Session } from '../../cluster/session.ts';
import { readLocalCharm } from '../../cluster/upload.ts';
import { attachResources } from '../../operations/attach-resource.ts';
import { deployCharm } from '../../operations/deploy.ts';
import { type CharmOptions, charmNameOf, orderFrom, requestFor, type Source, sourceFrom } from '../deploy-request.ts';
import { inform, modelOf, openModel } from '../session.ts';
import { pairsIn } from '../settings-arguments.ts';
import { charmOf } from './config.ts';

interface RefreshOptions extends CharmOptions {
  path?: string;
  switch?: string;
}

async function sourceFor({ path, switch: other }: RefreshOptions, { spec }: Application): Promise<Source | undefined> {
  if (path !== undefined) return { local: await readLocalCharm(path) };
  if (other !== undefined) return sourceFrom(other);
  return spec.charm.charmhub && { name: spec.charm.charmhub.name };
}

/** A charm that is not from Charmhub has no later revision to look for, so only its resources can change. */
async function refreshResources(session: Session, options: RefreshOptions, name: string): Promise<void> {
  const { resource, config, storage, trust, channel, revision, base, bind } = options;
  if (!resource || [config, storage, trust, channel, revision, base, bind].some((flag) => flag !== undefined)) {
    throw new Error('refreshing a local charm requires either --path or --switch');
  }
  const choices = await chooseResources(pairsIn(resource), await charmOf(session, name));
  await attachResources(session, name, choices, { impatient: true });
}

export async function refresh(options: RefreshOptions, name: string): Promise<void> {
  const session = await openModel(options);
  const [model, app] = await Promise.all([modelOf(session), find(session, applications, name)]);
  const source = await sourceFor(options, app);
  if (!source) return refreshResources(session, options, name);

  const request = await requestFor(await orderFrom(options, source, name), model, app);
  // To Juju every upload is a new revision. So the same file again, or a rollback, also brings new pods for all units.
  const manner = { roll: true, switch: options.switch !== undefined };
  const { effect } = await deployCharm(session, { ...request, ...manner }, { impatient: true });
  const charm = `charm "${charmNameOf(source)}"`;
  inform(options, effect === 'unchanged' ? `${charm}: already up-to-date` : `Refreshed "${name}" to ${charm}`);
}
