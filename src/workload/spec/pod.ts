/** Checks `spec.pod`. Hookline makes the pods with its own rights, so the Model says what a tenant's may reach. */
import type { ApplicationSpec } from '../../api/application.ts';
import type { Container, PodTemplate } from '../../api/kubernetes.ts';
import type { Model } from '../../api/model.ts';
import { labels } from '../../api/names.ts';
import { guardedVolumeTypes } from '../../api/pod-parts.ts';
import { Refusal } from '../../api/verdict.ts';
import type { PodSource } from '../../lifecycle/ledger/ledger.ts';
import { type Keyed, missingKey } from '../objects/copies.ts';
import { podClashes } from './pod-clashes.ts';
import { podFaults } from './pod-faults.ts';

type Pod = ApplicationSpec['pod'];

/** Finds the object, if it is labelled readable. */
export type ReadableSources = (source: PodSource) => Keyed | undefined;

/** Throws a Refusal that waits, while a pod could not start for want of an object or a key. */
export function awaitSources(sources: PodSource[], readable: ReadableSources): void {
  for (const source of sources.filter(({ keys }) => keys)) {
    const { kind, name } = source;
    const object = readable(source);
    if (!object) {
      const message = `waiting for ${kind} ${name}, which must exist and have the label ${labels.readable}=true`;
      throw new Refusal(`${kind}NotFound`, message, 'waiting');
    }
    const key = missingKey(source, object);
    if (key === undefined) continue;
    const reason = kind === 'Secret' ? 'SecretKeyNotFound' : 'ConfigMapNotFound';
    throw new Refusal(reason, `waiting for ${kind} ${name} to have the key ${JSON.stringify(key)}`, 'waiting');
  }
}

/** Throws a Refusal for a volume that the Model does not allow. */
export function checkVolumesAllowed(pod: Pod, { allowClaims, allowVolumeTypes }: Model['spec']): void {
  for (const volume of pod?.volumes ?? []) {
    const refusal = (what: string, field: string) =>
      new Refusal(
        'VolumeNotAllowed',
        `volume ${volume.name} needs ${what} in the Model's ${field}: remove it, or have an administrator add that`,
      );
    const claim = volume.persistentVolumeClaim?.claimName;
    if (claim !== undefined && !allowClaims?.includes(claim)) throw refusal(claim, 'allowClaims');
    const sources: Record<string, unknown>[] = [volume, ...(volume.projected?.sources ?? [])];
    const type = guardedVolumeTypes.find(
      (one) => sources.some((source) => source[one]) && !allowVolumeTypes?.includes(one),
    );
    if (type) throw refusal(type, 'allowVolumeTypes');
  }
}

/** Those that Pod Security's baseline lets a container add. The chart's confinement policy has the same list. */
const usualCapabilities: unknown[] = [
  ...['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP'],
  ...['SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'],
];

/** Throws a Refusal for a container that could reach its node, unless the Model allows that. */
export function checkPrivilegesAllowed(pod: Pod, { allowPrivileged }: Model['spec']): void {
  if (allowPrivileged) return;
  for (const [name, { securityContext = {} }] of Object.entries(pod?.containers ?? {})) {
    const { privileged, capabilities } = securityContext as NonNullable<Container['securityContext']>;
    const added = [capabilities?.add ?? []].flat().find((one) => !usualCapabilities.includes(one));
    if (!privileged && added === undefined) continue;
    const what = privileged ? 'is privileged' : `adds the capability ${JSON.stringify(added)}`;
    throw new Refusal(
      'PrivilegeNotAllowed',
      `container ${name} ${what}, which needs the Model's allowPrivileged: remove that, or have an administrator set it`,
    );
  }
}

/** Throws a Refusal unless the spec's variables and volumes can be added to `ours`, whose claim templates are `stores`. */
export function checkExtras(pod: Pod, { spec: ours }: PodTemplate, stores: string[]): void {
  if (!pod || !ours) return;
  const containers = [...ours.containers, ...(ours.initContainers ?? [])].map(({ name }) => name);
  const [fault] = [...podClashes(pod, ours, stores), ...podFaults(pod, containers)];
  if (fault) throw new Refusal('InvalidPod', `spec.pod.${fault}`);
}
