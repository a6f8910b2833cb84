/** What an adoption stores before it acts, so that it can be resumed or undone. It is a Secret beside the ledgers. */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { KubeObject } from '../../api/kubernetes.ts';
import { secrets } from '../../kube/resources.ts';
import type { Identity } from '../../workload/objects/names.ts';
import type { StateOptions } from '../cluster/ledgers.ts';
import type { Session } from '../cluster/session.ts';

/** A pod of Juju's, with its agent stopped. */
export interface JujuPod {
  name: string;
  uid: string;
  wasReady: boolean;
  wasInError: boolean;
}

export interface Takeover {
  jujuUsers: string[];
  /** Each with its pods in the order in which to replace them, and its objects as Juju had them. */
  applications: { identity: Identity; pods: JujuPod[]; objects: KubeObject[] }[];
}

export interface AdoptionRecord {
  uuid: string;
  /** The facts of the first dump, from before any agent was stopped. */
  heard: string[];
  /** The units whose agents may have been stopped. */
  units: string[];
  /** Set once a dump is known to be the last word, before Hookline takes any object. */
  takeover?: Takeover;
  undoing?: true;
}

const refOf = ({ namespace }: Session, { stateNamespace }: StateOptions) => ({
  namespace: stateNamespace,
  name: `adoption.${namespace}`,
});

export async function loadRecord(session: Session, options: StateOptions): Promise<AdoptionRecord | undefined> {
  const packed = (await session.kube.get(secrets, refOf(session, options)))?.data?.['record.json.gz'];
  return packed ? JSON.parse(gunzipSync(Buffer.from(packed, 'base64')).toString()) : undefined;
}

export async function saveRecord(session: Session, record: AdoptionRecord, options: StateOptions): Promise<void> {
  const data = { 'record.json.gz': gzipSync(JSON.stringify(record)).toString('base64') };
  await session.kube.apply(secrets, { metadata: refOf(session, options), type: 'hookline.dev/adoption', data });
}

export const dropRecord = (session: Session, options: StateOptions): Promise<void> =>
  session.kube.remove(secrets, refOf(session, options));
