/** A Juju model as a backup of Hookline's. Restoring that over the live claims is how its state is carried over. */
import { gzipSync } from 'node:zlib';
import type { KubeObject, Namespace, Secret } from '../../../api/kubernetes.ts';
import { annotations, labels } from '../../../api/names.ts';
import { ledgerSecret, valueSecrets } from '../../../lifecycle/ledger/format.ts';
import { applicationKey } from '../../../lifecycle/ledger/ledger.ts';
import { draftValues, inline } from '../../../lifecycle/ledger/values.ts';
import { claimLabels } from '../../../workload/objects/names.ts';
import { slotOfClaim, volumeOwnership } from '../../../workload/volumes/ownership.ts';
import { type Backup, backupOf } from '../../backup/contents.ts';
import { patched } from '../../manifests/merge-patch.ts';
import { requireValid } from '../../manifests/schemas.ts';
import { hearing } from './heard.ts';
import {
  type Adoptable,
  claimsOf,
  controllerId,
  identityOf,
  type JujuModel,
  jujuModelLabel,
  volumeOf,
} from './juju-model.ts';
import { applicationLedgers, modelLedger } from './ledgers.ts';
import { applicationManifest, modelManifest, relationManifest } from './manifests.ts';
import { userSecrets } from './secrets.ts';

export interface Circumstances {
  /** The facts of a dump from before the agents stopped. */
  heard: string[];
  stateNamespace: string;
  now: number;
  newTicketKey(): string;
}

/** The merge patch after which Juju no longer takes a namespace for its own, and so does not delete it. */
export const disowned = {
  metadata: { labels: { [labels.managedBy]: null, [jujuModelLabel]: null }, annotations: { [controllerId]: null } },
};

const withPatch = <T extends KubeObject>(object: T, patch: object): T => patched(object, patch) as T;

function partsOf(
  model: JujuModel<Adoptable>,
  app: Adoptable,
  { heard, stateNamespace, now, newTicketKey }: Circumstances,
) {
  const identity = identityOf(model.dump, app.set);
  const { application, secrets } = applicationManifest(model, app);
  const values = draftValues(0);
  const given = { hasHeard: hearing(heard), values, now, ticketKey: newTicketKey() };
  const ledgers = applicationLedgers(model, app, application.spec, given);
  const stored = [...values.apart.values()].flatMap((text) =>
    valueSecrets(applicationKey(identity), inline(text), gzipSync(text), stateNamespace),
  );
  const slots = claimsOf(model, app.set).map((claim) => ({ claim, slot: slotOfClaim(claim) }));
  const volumes = slots.flatMap(({ claim, slot }) => {
    const volume = volumeOf(model, claim);
    const spec = { persistentVolumeReclaimPolicy: 'Retain' };
    return volume ? withPatch(volume, { metadata: volumeOwnership(identity, slot), spec }) : [];
  });
  const claims = slots.map(({ claim, slot }) =>
    withPatch(claim, { metadata: { labels: claimLabels(identity, slot.store) } }),
  );
  return { application, secrets, ledgers, stored, volumes, claims };
}

/** Throws if a name or a setting is one that Hookline's kinds do not take. */
export function backupFrom(model: JujuModel<Adoptable>, circumstances: Circumstances): Backup {
  const { dump } = model;
  const parts = model.applications.map((app) => partsOf(model, app, circumstances));
  const ledgers = [modelLedger(model), ...parts.flatMap((part) => part.ledgers)];
  const state = [
    ...parts.flatMap(({ stored }) => stored),
    ...ledgers.map((ledger) => ledgerSecret(ledger, circumstances.stateNamespace, 'adopted')),
  ];
  const made = [...userSecrets(model), ...parts.flatMap(({ secrets }) => secrets)].map((secret) =>
    withPatch(secret, { metadata: { annotations: { [annotations.adopted]: dump.config.uuid } } }),
  );
  const applications = parts.map(({ application }) => application);
  const pulling = applications.flatMap(({ spec }) => spec.pod?.imagePullSecrets ?? []).map(({ name }) => name);
  const secrets = [...made, ...model.secrets.filter(({ metadata }) => pulling.includes(metadata.name))];
  const backup = backupOf({
    namespace: withPatch<Namespace>(model.namespace, disowned),
    model: modelManifest(dump),
    applications,
    relations: dump.relations.filter(({ endpoints }) => endpoints.length > 1).map((one) => relationManifest(dump, one)),
    actions: [],
    volumes: parts.flatMap(({ volumes }) => volumes),
    claims: parts.flatMap(({ claims }) => claims),
    secrets: [...new Map(secrets.map((secret) => [secret.metadata.name, secret])).values()],
    configMaps: [],
    state: state.map((secret): Secret => ({ apiVersion: 'v1', kind: 'Secret', ...secret })),
  });
  for (const manifest of [backup.model, ...backup.applications, ...backup.relations]) requireValid(manifest);
  return backup;
}
