/** Grants and revokes user secrets, by editing `spec.secrets`. */
import type { Application } from '../../api/application.ts';
import { hasTrait } from '../../api/reasons.ts';
import { ready } from '../../api/verdict.ts';
import { applications } from '../../kube/resources.ts';
import { type Applied, type ApplyOptions, type Change, confirm, subjectOf } from '../cluster/change.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import { standingOf } from '../cluster/outage.ts';
import { find, type Session } from '../cluster/session.ts';
import { until } from '../cluster/waiting.ts';
import { findUserSecret, matching, userSecrets } from '../secrets/finding.ts';
import { retryingConflicts } from '../secrets/racing.ts';
import { optionsWithUri, untilFollowed } from '../secrets/uses.ts';

export interface GrantRequest {
  /** A name, an id or a URI. */
  secret: string;
  applications: string[];
}

type Edit = Change<Application> & { before: Application; after: Application };

/** `after` is `before` itself if the list is as wanted already. */
function withListed(before: Application, name: string, isListed: boolean): Edit {
  const { secrets = [] } = before.spec;
  const listed = isListed ? [...secrets, name] : secrets.filter((other) => other !== name);
  const spec = { ...before.spec, secrets: listed.length > 0 ? listed : undefined };
  return { resource: applications, before, after: secrets.includes(name) === isListed ? before : { ...before, spec } };
}

const findAll = (session: Session, names: string[]): Promise<Application[]> =>
  Promise.all([...new Set(names)].map((name) => find(session, applications, name)));

/** A patch replaces the whole list, so it is guarded: two grants at once must not undo each other. */
function writeListed(session: Session, { metadata }: Application, name: string, isListed: boolean) {
  return retryingConflicts(async (): Promise<[Edit, Application]> => {
    const edit = withListed(await find(session, applications, metadata.name), name, isListed);
    if (edit.after === edit.before) return [edit, edit.before];
    const { resourceVersion } = edit.before.metadata;
    const patch = { metadata: { resourceVersion }, spec: { secrets: edit.after.spec.secrets ?? null } };
    const written = await session.kube.patch(applications, metadata, patch);
    if (!written) throw new Error(`application/${metadata.name} was deleted meanwhile`);
    return [edit, written];
  });
}

async function toGrant(session: Session, request: GrantRequest, options: StateOptions) {
  const secret = await findUserSecret(session, request.secret, options);
  const objects = await findAll(session, request.applications);
  const leaving = objects.find(({ metadata }) => metadata.deletionTimestamp);
  if (leaving) throw new Error(`${subjectOf(applications, leaving)} is being removed, and is granted nothing`);
  return { secret, objects };
}

export async function prepareGrant(session: Session, request: GrantRequest, options: StateOptions): Promise<Edit[]> {
  const { secret, objects } = await toGrant(session, request, options);
  return objects.map((object) => withListed(object, secret.metadata.name, true));
}

/** Returns once the charms can read the secret. Changes nothing if it or any of the applications is missing. */
export async function grantSecret(
  session: Session,
  request: GrantRequest,
  options: StateOptions & ApplyOptions,
): Promise<Applied<Application>[]> {
  const { secret, objects } = await toGrant(session, request, options);
  const applied: Applied<Application>[] = [];
  for (const object of objects) {
    const [edit, written] = await writeListed(session, object, secret.metadata.name, true);
    applied.push(await confirm(session, edit, written, options));
  }
  await untilFollowed(session, secret, options, request.applications);
  return applied;
}

async function toRevoke(session: Session, request: GrantRequest, options: StateOptions) {
  const objects = await findAll(session, request.applications);
  // A Secret that is missing can be revoked by its name, which is how an Application stops waiting for it.
  const isMissing =
    objects.some(({ spec }) => spec.secrets?.includes(request.secret)) &&
    !matching(await userSecrets(session), request.secret);
  const name = isMissing ? request.secret : (await findUserSecret(session, request.secret, options)).metadata.name;
  for (const object of objects) {
    const [option] = optionsWithUri(object, name);
    if (option !== undefined) {
      const cause = `its option ${JSON.stringify(option)} takes it by configFrom, so reset that option`;
      throw new Error(`cannot revoke Secret ${name} from ${object.metadata.name}: ${cause}`);
    }
  }
  return { name, objects };
}

export async function prepareRevoke(session: Session, request: GrantRequest, options: StateOptions): Promise<Edit[]> {
  const { name, objects } = await toRevoke(session, request, options);
  return objects.map((object) => withListed(object, name, false));
}

/** A revocation holds even if the rest of the spec is refused, so this waits only until the operator has seen it. */
export async function revokeFrom(
  session: Session,
  object: Application,
  name: string,
  { timeout = '10m' }: ApplyOptions,
): Promise<Applied<Application>> {
  const [edit, written] = await writeListed(session, object, name, false);
  const subject = subjectOf(applications, written);
  const look = async () => {
    const live = await session.kube.get(applications, written.metadata);
    const standing = live ? await standingOf(session, live) : ready('Gone', '');
    return hasTrait(standing, 'undecided') ? standing : ready(standing.reason, standing.message);
  };
  const verdict = await session.interruptible((signal) => until(session, subject, look, { timeout, signal }));
  const effect = written === edit.before ? 'unchanged' : 'configured';
  return { subject, effect, resource: applications, object: written, verdict };
}

export async function revokeSecret(
  session: Session,
  request: GrantRequest,
  options: StateOptions & ApplyOptions,
): Promise<Applied<Application>[]> {
  const { name, objects } = await toRevoke(session, request, options);
  return Promise.all(objects.map((object) => revokeFrom(session, object, name, options)));
}
