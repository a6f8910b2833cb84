// The model of test/support/juju-model.ts as a survey would find it, with no cluster.
import { toYaml } from '../../../src/api/yaml.ts';
import { packFiles } from '../../../src/charm/archive.ts';
import { backupFrom } from '../../../src/cli/adopt/translation/backup.ts';
import { dumpIn } from '../../../src/cli/adopt/translation/dump.ts';
import { factsIn } from '../../../src/cli/adopt/translation/heard.ts';
import { indexOfLedgers } from '../../../src/cli/backup/contents.ts';
import { readPacked } from '../../../src/cli/cluster/upload.ts';
import { parseYamlFile } from '../../../src/cli/manifests/yaml-file.ts';
import {
  charms,
  claimTemplate,
  jujuDump,
  jujuNamespace,
  jujuSecrets,
  jujuStatefulSet,
} from '../../support/juju-model.ts';

export const parsed = (dump: object) => dumpIn(parseYamlFile('dump.yaml', toYaml(dump)));

const workload = {
  containers: { app: { resource: 'image' } },
  resources: { image: { type: 'oci-image' }, theme: { type: 'file', filename: 'theme.zip' } },
};

async function packed(name: 'db' | 'web') {
  const { metadata, options } = charms[name];
  const files = {
    'metadata.yaml': toYaml({ name, summary: name, description: name, ...metadata, ...(name === 'web' && workload) }),
    'config.yaml': toYaml({ options }),
    dispatch: '#!/bin/sh\n',
  };
  return readPacked(await packFiles(files));
}

const local = { db: await packed('db'), web: await packed('web') };

/** A raw dump, with its parts by name. */
export function parts(dump = jujuDump('shop')) {
  const [db, web] = dump.applications.applications;
  const [peers, relation] = dump.relations.relations.map(({ endpoints }) => endpoints.endpoints);
  const [login, client, key] = dump.secrets.secrets;
  const [[db0, db1], [web0]] = [db.units.units, web.units.units];
  return {
    dump,
    db,
    web,
    db0,
    db1,
    web0,
    peers: peers[0],
    dbEnd: relation[0],
    webEnd: relation[1],
    login,
    client,
    key,
  };
}

export type Edit = (dump: ReturnType<typeof parts>) => unknown;

export const resource = (name: string, type: string, rest: object = {}) => ({
  name,
  'application-revision': { type, origin: 'upload', revision: 0, fingerprint: 'ab', ...rest },
});

export function found(edit: Edit = () => {}) {
  const raw = parts();
  raw.web.resources.resources = [resource('image', 'oci-image')];
  edit(raw);
  const dump = parsed(raw.dump);
  const containers = [{ name: 'charm' }, { name: 'app', image: 'example.com/web:1' }];
  const applications = dump.applications.map((dumped) => ({
    dumped,
    set: {
      ...jujuStatefulSet('shop', dumped.name, { containers: structuredClone(containers) }),
      status: { observedGeneration: 1 },
    },
    pods: dumped.units.map(({ name }) => ({
      metadata: { name: name.replace('/', '-') },
      status: { phase: 'Running' },
    })),
    charm: local[dumped.name],
    files: {},
  }));
  const claims = [0, 1].map((number) => ({
    metadata: { ...claimTemplate.metadata, name: `${claimTemplate.metadata.name}-db-${number}`, namespace: 'shop' },
    spec: { ...structuredClone(claimTemplate.spec), volumeName: `pvc-${number}` },
  }));
  const volumes = claims.map(({ spec }) => ({ metadata: { name: spec.volumeName }, spec: {} }));
  const secrets = jujuSecrets('shop');
  return {
    dump,
    namespace: jujuNamespace('shop'),
    applications,
    claims,
    volumes,
    secrets,
    jujuUsers: ['juju'],
    ownUser: 'me',
    marks: {},
  };
}

export type Found = ReturnType<typeof found>;

/** `before` is the model as the first dump had it. */
export function translated(model: Found, before = model) {
  const backup = backupFrom(model, {
    heard: factsIn(before.dump),
    stateNamespace: 'state',
    now: 5,
    newTicketKey: () => 'key',
  });
  const ledgers = indexOfLedgers(backup.state);
  const [db, web] = backup.applications.map(({ spec }) => spec);
  return { backup, ledgers, specs: { db, web } };
}
