/** What the page shows beside a view. It takes claims, events, logs and ledgers, which are read and not watched. */
import { LRUCache } from 'lru-cache';
import type { Application } from '../../api/application.ts';
import { HttpError } from '../../api/http-error.ts';
import { toJson } from '../../api/json.ts';
import type { Claim, KubeObject } from '../../api/kubernetes.ts';
import { defaultStateNamespace, labels, splitUnit, unitName } from '../../api/names.ts';
import type { Unit } from '../../api/unit.ts';
import type { ApplicationDetails, Explanation, RunName, VolumeRow } from '../../dashboard/questions.ts';
import { ifAllowed } from '../../kube/errors.ts';
import { claims } from '../../kube/resources.ts';
import { failedHookOf } from '../../views/history.ts';
import { byName, jujuName } from '../../views/names.ts';
import type { ModelContents } from '../../views/status.ts';
import { detailsNeeded, endsOf, explain, explainModel, explainRelation, type Finding } from '../../views/why.ts';
import { slotOfClaim } from '../../workload/volumes/ownership.ts';
import { runningCharm } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';
import { settingsOf } from '../operations/config.ts';
import { readDetails } from '../operations/why.ts';

/** How long what was read stands, while the objects that it is about stay the same. */
const freshMs = 5000;
/** A charm takes all the model's ledgers to read, and changes only with its Application. */
const charmFreshMs = 300_000;

function named<T extends KubeObject>(contents: ModelContents, kind: string, objects: T[], name: string): T {
  const object = objects.find(({ metadata }) => metadata.name === name);
  if (object) return object;
  throw new HttpError(404, `model ${contents.name} has no ${kind} ${name}`);
}

function failureOf(unit: Unit): RunName[] {
  const hook = failedHookOf(unit);
  const run = unit.status?.history?.findLast((one) => one.hook === hook && one.outcome === 'failed');
  return run ? [{ unit: jujuName(unit), hook: run.hook, at: run.startedAt }] : [];
}

function volumeRow(app: Application, units: Unit[], claim: Claim): VolumeRow {
  const { metadata, spec, status } = claim;
  const slot = slotOfClaim(claim);
  const unit = unitName(app.metadata.name, slot.unit);
  return {
    store: slot.store,
    unit,
    claim: metadata.name,
    state: units.some((one) => jujuName(one) === unit) ? (status?.phase ?? 'Pending') : 'Detached',
    size: status?.capacity?.storage ?? spec?.resources?.requests?.storage,
    class: spec?.storageClassName,
    volume: spec?.volumeName,
  };
}

const versionsOf = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata.resourceVersion);

export class DetailsReader {
  readonly #session: Session;
  readonly #readings = new LRUCache<string, Promise<unknown>>({ max: 100, ttl: freshMs });

  constructor(session: Session) {
    this.#session = session;
  }

  async explanation(contents: ModelContents, kind: string, name: string): Promise<Explanation> {
    return { why: await this.#finding(contents, kind, name), failures: contents.units.flatMap(failureOf) };
  }

  async application(contents: ModelContents, name: string): Promise<ApplicationDetails> {
    const app = named(contents, 'application', contents.applications, name);
    const units = contents.units.filter(({ metadata }) => splitUnit(metadata.name)?.application === name);
    const session = this.#sessionIn(contents);
    const { observedGeneration, charm: running, stateNamespace = defaultStateNamespace } = app.status ?? {};
    const query = { namespace: contents.name, labelSelector: `${labels.application}=${name},${labels.store}` };
    const [charm, found] = await Promise.all([
      this.#recent(
        ['charm', app.metadata.uid, observedGeneration, running, Boolean(contents.outage)],
        () => runningCharm(session, app, { stateNamespace }),
        charmFreshMs,
      ),
      this.#recent(['claims', ...versionsOf([app, ...units])], () => ifAllowed(session.kube.list(claims, query))),
    ]);
    const text = (value: unknown) => (value === undefined || typeof value === 'string' ? value : toJson(value));
    return {
      config: [...settingsOf(app, charm)].map(([name, { value, source }]) => ({ name, value: text(value), source })),
      volumes: found?.toSorted(byName).map((claim) => volumeRow(app, units, claim)),
    };
  }

  async #finding(contents: ModelContents, kind: string, name: string): Promise<Finding> {
    const detailsOf = (apps: Application[]) => {
      const { hookLogs, pods, statefulSets } = detailsNeeded(contents, ...apps);
      const key = ['why', contents.name, versionsOf([...hookLogs, ...pods]), statefulSets];
      return this.#recent(key, () => readDetails(this.#sessionIn(contents), contents, apps));
    };
    if (kind === 'relation') {
      const relation = named(contents, kind, contents.relations, name);
      return explainRelation(contents, relation, await detailsOf(endsOf(contents, relation)));
    }
    if (kind === 'model') {
      if (!contents.model) throw new HttpError(404, `namespace ${contents.name} has no Model that you may see`);
      // Only its own fault: its applications have panels of their own.
      return explainModel({ ...contents, applications: [], relations: [] }, await detailsOf([]));
    }
    const app = named(contents, 'application', contents.applications, name);
    return explain(contents, app, await detailsOf([app]));
  }

  #sessionIn({ name }: ModelContents): Session {
    return { ...this.#session, namespace: name };
  }

  /** A reading that fails is not kept. */
  #recent<T>(about: unknown[], read: () => Promise<T>, ttl = freshMs): Promise<T> {
    const key = JSON.stringify(about);
    const known = this.#readings.get(key) as Promise<T> | undefined;
    if (known) return known;
    const reading = read();
    this.#readings.set(key, reading, { ttl });
    reading.catch(() => this.#readings.delete(key));
    return reading;
  }
}
