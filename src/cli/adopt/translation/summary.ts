/** What an adoption will do, in words. */
import { podName } from '../../../api/names.ts';
import { plural } from '../../../api/text.ts';
import type { DumpedApplication, DumpedUnit } from './dump.ts';
import { pendingHook } from './heard.ts';
import { claimsOf, type JujuApplication, type JujuModel, leads, numberOf, unitsOf } from './juju-model.ts';
import { isInError } from './obstacles.ts';

export interface Summary {
  carried: string[];
  /** The pods, in the order in which they are replaced. */
  restarted: string[];
  /** What stays behind. */
  left: string[];
}

/** The leader goes first. If a follower had its new agent before it, that one would take the silent leader's place. */
export const replacementOrder = ({ units }: DumpedApplication): DumpedUnit[] =>
  units.toSorted((a, b) => Number(leads(b)) - Number(leads(a)) || numberOf(b) - numberOf(a));

function describe(model: JujuModel, { dumped, set }: JujuApplication): string {
  const leader = dumped.units.find(leads);
  const parts = [
    dumped['charm-url'],
    `${plural(dumped.units.length, 'unit')}${leader ? ` led by ${leader.name}` : ''}`,
    plural(set ? claimsOf(model, set).length : 0, 'volume'),
    plural(Object.keys(dumped.settings).length, 'option'),
    ...(dumped['application-config'].trust ? ['Cluster trust'] : []),
  ];
  return `application ${dumped.name}: ${parts.join(', ')}`;
}

/** What somebody has added to Juju's pod template. A charm that did so does it again in `upgrade-charm`. */
function patchesOf({ dumped, set, charm }: JujuApplication): string[] {
  const { initContainers = [], containers = [], volumes = [] } = set?.spec?.template.spec ?? {};
  const jujus = ['charm', 'charm-init', 'charm-data', ...Object.keys(charm?.charm.containers ?? {})];
  const added = [...initContainers, ...containers, ...volumes].filter(({ name }) => !jujus.includes(name));
  if (added.length === 0) return [];
  return [
    `containers and volumes that were patched into ${dumped.name}'s pods: ${added.map(({ name }) => name).join(', ')}`,
  ];
}

export function summaryOf(model: JujuModel): Summary {
  const { dump } = model;
  const ofUsers = dump.secrets.filter(({ owner }) => owner.startsWith('model-')).length;
  return {
    carried: [
      `model ${dump.config.name} of Juju ${dump.config['agent-version']}, with its UUID ${dump.config.uuid}`,
      ...model.applications.map((app) => describe(model, app)),
      ...dump.relations.map(({ id, key }) => `relation ${id}: ${key}`),
      `${plural(dump.secrets.length - ofUsers, 'charm secret')} and ${plural(ofUsers, 'user secret')}`,
      ...unitsOf(dump)
        .filter(isInError)
        .map(
          (unit) =>
            `the failed ${pendingHook(unit)?.kind} hook of ${unit.name}, which runs again; if it fails before \`start\`, the pod stays out of its Service`,
        ),
    ],
    restarted: dump.applications.flatMap((app) =>
      replacementOrder(app).map((unit) => podName(app.name, numberOf(unit))),
    ),
    left: [
      "Juju's users, logs, status history and finished tasks",
      'model config other than update-status-hook-interval and automatically-retry-hooks',
      'the login of an attached image in `resource-get`, though pods still pull with it',
      ...model.applications.flatMap(patchesOf),
      ...dump.applications
        .filter(({ exposed }) => exposed)
        .map(({ name }) => `the exposed flag of ${name}: its Service stays as it is, and spec.expose makes another`),
    ],
  };
}
