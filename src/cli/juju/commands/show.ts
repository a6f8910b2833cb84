import type { Application } from '../../../api/application.ts';
import { podName, unitName } from '../../../api/names.ts';
import { own, unlessEmpty } from '../../../api/records.ts';
import { applications } from '../../../kube/resources.ts';
import { remoteApplicationBag } from '../../../lifecycle/hooks/facts.ts';
import { type ApplicationKey, acceptedRevision, type Bag } from '../../../lifecycle/ledger/ledger.ts';
import type { Link } from '../../../lifecycle/relations/link.ts';
import { textOf } from '../../cluster/ledgers.ts';
import { Obstacle } from '../../cluster/obstacles.ts';
import { find, type Session } from '../../cluster/session.ts';
import { print } from '../output.ts';
import { type Options, openModel, state } from '../session.ts';
import { leads, membersOf } from '../status/application-state.ts';
import { bindingsOf, charmFields } from '../status/charm.ts';
import { remoteName } from '../status/remote.ts';
import { lifeOf, portsOf } from '../status/report.ts';
import { readSnapshot, type Snapshot } from '../status/snapshot.ts';
import { type Member, podOf } from '../status/unit-state.ts';

interface ShowUnitOptions extends Options {
  endpoint?: string;
  relatedUnit?: string;
  app?: boolean;
}

function findMember(snapshot: Snapshot, name: string): Member {
  const members = snapshot.applications.flatMap((object) => {
    const app = snapshot.ledgers.named(snapshot.name, object.metadata.name);
    return app ? membersOf(snapshot, object, app) : [];
  });
  const isNamed = (one: Member) =>
    name === unitName(one.app.name, one.unit.number) || (name === `${one.app.name}/leader` && leads(one));
  const member = members.find(isNamed);
  if (!member) throw new Obstacle('notFound', `there is no unit ${name}`, { kind: 'unit', name });
  return member;
}

/** As in Juju, these are the far side's databags. The unit's own shows only in a peer relation. */
async function relationInfo(
  session: Session,
  snapshot: Snapshot,
  { unit }: Member,
  link: Link,
  options: ShowUnitOptions,
) {
  const { ledgers } = snapshot;
  const { record, remote } = link;
  const owner: ApplicationKey = remote.application ?? '';
  const read = async (bag: Bag | undefined) => (bag ? JSON.parse(await textOf(session, owner, bag.value, state)) : {});
  const far = remoteName(snapshot, link);
  const shown = (options.app ? [] : ledgers.liveUnits(owner))
    .filter(({ number }) => unitName(far, number) === (options.relatedUnit ?? unitName(far, number)))
    .sort((a, b) => a.number - b.number);
  const bags = await Promise.all(
    shown.map(async (one) => {
      const inScope = remote.id !== undefined && one.told.relations[remote.id] !== undefined;
      const entry = { 'in-scope': inScope, data: await read(own(one.bags, remote.bagKey ?? '')) };
      return { name: unitName(far, one.number), isLocal: one === unit, entry };
    }),
  );
  return {
    'relation-id': link.id,
    endpoint: link.endpoint,
    'cross-model': record.foreign && true,
    'related-endpoint': remote.endpoint,
    'application-data': await read(remoteApplicationBag(ledgers, link)),
    'local-unit': bags.find(({ isLocal }) => isLocal)?.entry ?? { 'in-scope': false, data: null },
    'related-units': unlessEmpty(
      Object.fromEntries(bags.filter(({ isLocal }) => !isLocal).map(({ name, entry }) => [name, entry])),
    ),
  };
}

export async function showUnit(options: ShowUnitOptions, names: string[]): Promise<void> {
  const session = await openModel(options);
  const snapshot = await readSnapshot(session, { values: true });
  const describe = async (member: Member) => {
    const { app, unit } = member;
    const links = snapshot.ledgers
      .links(unit.application)
      .filter(({ endpoint }) => endpoint === (options.endpoint ?? endpoint));
    const pod = podOf(snapshot, member);
    const info = {
      'workload-version': unit.workloadVersion,
      'opened-ports': portsOf(member) ?? (options.format === 'json' ? null : []),
      charm: member.object.status?.charm?.url ?? '',
      leader: leads(member),
      life: app.roster[unit.number]?.dying ? 'dying' : 'alive',
      'relation-info': unlessEmpty(
        await Promise.all(links.map((link) => relationInfo(session, snapshot, member, link, options))),
      ),
      'provider-id': pod && podName(app.name, unit.number),
      address: pod?.status?.podIP,
    };
    return [unitName(app.name, unit.number), info];
  };
  print(options, Object.fromEntries(await Promise.all(names.map((name) => describe(findMember(snapshot, name))))));
}

export async function showApplication(options: Options, names: string[]): Promise<void> {
  const session = await openModel(options);
  const objects = await Promise.all(names.map((name) => find(session, applications, name)));
  const { ledgers } = await readSnapshot(session);
  const describe = (object: Application) => {
    const app = ledgers.named(session.namespace, object.metadata.name);
    const revision = app && acceptedRevision(app);
    const { base, 'charm-name': charm, 'charm-channel': channel } = charmFields(object, revision);
    const kind = { principal: true, exposed: 'expose' in object.spec, remote: false, life: lifeOf(object) };
    return {
      charm,
      base: base && `${base.name}@${base.channel}`,
      channel,
      ...kind,
      'endpoint-bindings': revision && bindingsOf(revision),
    };
  };
  print(options, Object.fromEntries(objects.map((object) => [object.metadata.name, describe(object)])));
}
