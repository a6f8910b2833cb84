/** Checks a spec against its charm and its Model. What passes is stored whole; what fails changes nothing. */

import type { Application, ApplicationSpec } from '../../api/application.ts';
import { fingerprint, sameJson } from '../../api/digest.ts';
import { type Trust, trustLevels } from '../../api/fields.ts';
import { toJson } from '../../api/json.ts';
import { roundedByApply } from '../../api/last-applied.ts';
import type { Model } from '../../api/model.ts';
import { annotations } from '../../api/names.ts';
import { formatSize, sizeBytes } from '../../api/quantities.ts';
import type { Reason } from '../../api/reasons.ts';
import { keepOnly, mapValues, own, unlessEmpty } from '../../api/records.ts';
import { someOf } from '../../api/text.ts';
import { Refusal } from '../../api/verdict.ts';
import { unmetAssumption } from '../../charm/assumes.ts';
import { type Charm, CharmError } from '../../charm/charm.ts';
import { checkConfig } from '../../charm/config.ts';
import { endpointOf } from '../../charm/endpoints.ts';
import {
  type Accepted,
  archiveDigest,
  digestOf,
  type Revision,
  type StoreRequest,
} from '../../lifecycle/ledger/ledger.ts';
import type { Link } from '../../lifecycle/relations/link.ts';
import { formerTrust } from '../creations/plan.ts';
import { podSources } from '../objects/copies.ts';
import type { ImageSettings } from '../objects/images.ts';
import { claimTemplateName, type Identity } from '../objects/names.ts';
import { withExtras } from '../objects/pod-extras.ts';
import { type ResourceRules, withContainerResources, withinRules } from '../objects/pod-resources.ts';
import { podTemplate, resourcesOf } from '../objects/pod-template.ts';
import { allowedOnAccount, allowedOnService, checkAnnotations } from './annotations.ts';
import { checkExpose, exposeForbidden } from './expose.ts';
import { checkExtras, checkPrivilegesAllowed, checkVolumesAllowed } from './pod.ts';

export interface Proposal {
  application: Application;
  identity: Identity;
  model: Model['spec'];
  revision: Revision;
  /** By option, what `configFrom` gives: a key's text, or a Secret's URI. */
  fromSecrets: Record<string, string>;
  before: Accepted | undefined;
  /** The relations that it is in, and the charm that it runs. A restored ledger's may be older than the relations. */
  related?: { links: Link[]; charm: Charm; base?: string; isRestored?: boolean };
  kubernetes: string;
  images: ImageSettings;
  /** Its namespace's quotas and LimitRanges, and whether it has pods. A forecast leaves this out. */
  admission?: ResourceRules & { hasPods: boolean };
}

const configLimit = 512 * 1024;
const defaultSize = 1024 ** 3;

/**
 * Identifies a revision by its content and images alone, so that the same charm from another address restarts nothing.
 */
export const revisionKey = (revision: Revision): string =>
  fingerprint([
    archiveDigest(revision),
    mapValues(revision.resources, (one) => (one.type === 'file' ? digestOf(one) : one.image)),
  ]);

export function refuseUnknown(field: string, given: object | undefined, known: string[], reason: Reason): void {
  const unknown = Object.keys(given ?? {}).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const choice = known.length > 0 ? `it has ${someOf(known, 10)}` : 'it has none';
  throw new Refusal(reason, `${field} names ${JSON.stringify(unknown)}, which the charm does not have; ${choice}`);
}

const rank = (trust: Trust): number => trustLevels.indexOf(trust);

function checkRights(spec: ApplicationSpec, model: Model['spec']): void {
  if (rank(spec.trust) > rank(model.allowTrust)) {
    throw new Refusal(
      'TrustNotAllowed',
      `trust ${spec.trust} is more than the Model's allowTrust, ${model.allowTrust}: lower it, or have an administrator raise allowTrust`,
    );
  }
  const refused = spec.clusterRoles?.find((role) => !model.allowClusterRoles?.includes(role));
  if (refused !== undefined) {
    throw new Refusal(
      'TrustNotAllowed',
      `ClusterRole ${JSON.stringify(refused)} is not in the Model's allowClusterRoles: remove it, or have an administrator add it`,
    );
  }
}

function configFor({ application, revision: { charm }, fromSecrets }: Proposal): Accepted['config'] {
  const { spec } = application;
  const rounded = roundedByApply(application).find((option) => own(charm.options, option)?.type !== 'float');
  if (rounded !== undefined) {
    throw new Refusal(
      'InvalidConfig',
      `kubectl apply has rounded the integer of option ${JSON.stringify(rounded)}: quote it, and apply again`,
    );
  }
  for (const [option, { key }] of Object.entries(spec.configFrom ?? {})) {
    if (own(spec.config ?? {}, option) !== undefined) {
      throw new Refusal('InvalidConfig', `option ${JSON.stringify(option)} is in both config and configFrom: keep one`);
    }
    const { type = 'secret' } = own(charm.options, option) ?? {};
    if (key === undefined && type !== 'secret' && type !== 'string') {
      throw new Refusal(
        'InvalidConfig',
        `option ${JSON.stringify(option)} has the type ${type}, which cannot hold a URI, so its configFrom needs a key`,
      );
    }
  }
  try {
    const config = checkConfig(charm, { ...spec.config, ...fromSecrets });
    if (Buffer.byteLength(toJson(config)) <= configLimit) return config;
    throw new CharmError(`the config is over the limit of ${formatSize(configLimit)}: move large values to a resource`);
  } catch (error) {
    throw error instanceof CharmError ? new Refusal('InvalidConfig', error.message) : error;
  }
}

function storageFor({ application: { spec }, identity, revision: { charm } }: Proposal): Accepted['storage'] {
  refuseUnknown('spec.storage', spec.storage, Object.keys(charm.storage), 'InvalidStorage');
  const listed = Object.values(spec.storage ?? {}).flatMap(({ volumes = [] }) => volumes);
  const twice = listed.find((name, index) => listed.indexOf(name) !== index);
  if (twice) throw new Refusal('InvalidStorage', `cannot import volume ${twice}: it is listed twice`);
  return mapValues(charm.storage, ({ minimumBytes }, store): StoreRequest => {
    const { size, ...rest } = own(spec.storage ?? {}, store) ?? {};
    const name = claimTemplateName(identity, store);
    if (name.length > 63) {
      throw new Refusal(
        'InvalidStorage',
        `the volume name ${name} is over 63 characters: give the Application a shorter name`,
      );
    }
    if (size === undefined) return { ...rest, bytes: minimumBytes || defaultSize };
    if (sizeBytes(size) < (minimumBytes || 1)) {
      throw new Refusal(
        'InvalidStorage',
        `store ${store} needs at least ${formatSize(minimumBytes || 1)}, not ${size}`,
      );
    }
    return { ...rest, bytes: sizeBytes(size), exact: true };
  });
}

function checkRelations({ revision: { charm }, related }: Proposal): void {
  const madeWith = related && !related.isRestored ? related.charm : charm;
  for (const { record, endpoint, remote } of related?.links ?? []) {
    const [was, is] = [endpointOf(madeWith, endpoint), endpointOf(charm, endpoint)];
    if (record.peer || (is?.interface === record.interface && is.role === was?.role)) continue;
    const relation = record.object ? `Relation ${record.object.name}` : `its relation to ${remote.name}`;
    const message = `the new charm has no such endpoint as ${endpoint}, and would break ${relation}: remove that first`;
    throw new Refusal('RelationInUse', message, record.dying ? 'waiting' : 'stalled');
  }
}

/**
 * Refuses a charm of another name unless the spec allows the switch, since it would get this one's volumes and secrets.
 * Returns the name of the charm that was replaced.
 */
function switchedFrom({ application: { spec }, revision: { charm }, related, before }: Proposal): string | undefined {
  const running = related?.charm.name ?? charm.name;
  if (running === charm.name) return before?.switchedFrom;
  if (spec.charm.switchFrom === running || before?.switchedFrom === charm.name) return running;
  const fix = `name that one again, or set spec.charm.switchFrom to ${running} to hand its volumes and secrets over`;
  throw new Refusal(
    'DifferentCharm',
    `the spec names the charm ${charm.name}, but this application runs ${running}: ${fix}`,
  );
}

/** The base that the spec has moved the running revision to. A revision's key does not say which base it runs on. */
function rebasedTo({ revision, before, related }: Proposal): string | undefined {
  if (before?.revision !== revisionKey(revision)) return undefined;
  return related?.base && related.base !== revision.base ? revision.base : before.template.rebasedTo;
}

/** Fits a template to rules that came after it, but only while that restarts nothing. */
function refitted(template: Accepted['template'], { application, admission }: Proposal): Accepted['template'] {
  if (!admission || admission.hasPods) return template;
  // Start again from the spec, or what was filled in for earlier rules would pass for the user's choice.
  const asSpecified = withContainerResources(template.pod, (name) => resourcesOf(application.spec, name));
  const pod = withinRules(asSpecified, admission);
  return sameJson(pod, template.pod) ? template : { ...template, pod, refits: (template.refits ?? 0) + 1 };
}

function templateFor(proposal: Proposal): Accepted['template'] {
  const { application, identity, revision, before, images, admission } = proposal;
  const { spec, metadata } = application;
  const containers = ['charm', 'charm-init', ...Object.keys(revision.charm.containers)];
  refuseUnknown('spec.pod.containers', spec.pod?.containers, containers, 'InvalidPod');
  // Keep the last value if the annotation is removed, as a GitOps sync may do, so that the pods do not roll again.
  const roll =
    metadata.annotations?.[annotations.roll] ?? before?.template.pod.metadata?.annotations?.[annotations.roll];
  const choices = { revisionKey: revisionKey(revision), baseImage: spec.charm.baseImage, pod: spec.pod, roll };
  const moved = { rebasedTo: rebasedTo(proposal) };
  const inputs = fingerprint({ ...choices, ...moved });
  if (before?.template.inputs === inputs) return refitted(before.template, proposal);
  // Only for a new template, so that pods which have their privileges from an earlier release are not held up.
  checkPrivilegesAllowed(spec.pod, proposal.model);
  const ours = podTemplate({ ...choices, app: identity, revision }, images);
  const stores = Object.keys(revision.charm.storage).map((store) => claimTemplateName(identity, store));
  checkExtras(spec.pod, ours, stores);
  const pod = withExtras(identity.name, admission ? withinRules(ours, admission) : ours, spec.pod);
  return { inputs, agentImage: images.agentImage, pod, ...moved, sources: unlessEmpty(podSources(spec.pod)) };
}

/**
 * Checks a spec and returns what to store, or `before` itself if nothing changed. Throws a Refusal with the cause and
 * the fix.
 */
export function accept(proposal: Proposal): Accepted {
  const {
    application: { spec },
    revision,
    before,
  } = proposal;
  const unmet = unmetAssumption(revision.charm, { kubernetes: proposal.kubernetes });
  if (unmet) throw new Refusal('UnmetAssumes', unmet);
  checkRights(spec, proposal.model);
  if (spec.expose) checkExpose(spec.expose, proposal.model);
  checkVolumesAllowed(spec.pod, proposal.model);
  checkAnnotations(spec, proposal.model);
  const switched = switchedFrom(proposal);
  checkRelations(proposal);
  const offerable = Object.keys(keepOnly(revision.charm.endpoints, ({ role }) => role !== 'peers'));
  refuseUnknown('spec.offers', spec.offers, [...offerable, 'juju-info'], 'InvalidOffer');
  const accepted = {
    revision: revisionKey(revision),
    ...(switched && { switchedFrom: switched }),
    scale: spec.scale,
    config: configFor(proposal),
    trust: spec.trust,
    formerTrust: formerTrust(before, spec.trust),
    clusterRoles: [...new Set(spec.clusterRoles)],
    offers: mapValues(spec.offers ?? {}, ({ models }) => models),
    ...(spec.expose && { expose: spec.expose }),
    serviceAnnotations: spec.service?.annotations,
    accountAnnotations: spec.serviceAccount?.annotations,
    ...(spec.disruptionBudget && { disruptionBudget: spec.disruptionBudget }),
    ...(spec.charm.warmStart === false && { warmStart: false as const }),
    storage: storageFor(proposal),
    template: templateFor(proposal),
  };
  return before && sameJson(accepted, before) ? before : accepted;
}

type Rights = Pick<ApplicationSpec, 'trust' | 'clusterRoles' | 'expose' | 'serviceAccount'>;

/**
 * Drops the rights, the exposure and the ServiceAccount's annotations that the spec no longer asks for or the Model no
 * longer allows. Returns `before` itself if there are none.
 */
export function withinRights(before: Accepted, asked: Rights, model: Model['spec']): Accepted {
  const trust = trustLevels[Math.min(rank(before.trust), rank(asked.trust), rank(model.allowTrust))] ?? 'None';
  const clusterRoles = before.clusterRoles.filter(
    (role) => asked.clusterRoles?.includes(role) && model.allowClusterRoles?.includes(role),
  );
  const expose = asked.expose && before.expose && !exposeForbidden(before.expose, model) ? before.expose : undefined;
  const stillAsked = (_: string, key: string) => Object.hasOwn(asked.serviceAccount?.annotations ?? {}, key);
  const accountAnnotations =
    before.accountAnnotations && keepOnly(allowedOnAccount(before.accountAnnotations, model), stillAsked);
  const serviceAnnotations = before.serviceAnnotations && allowedOnService(before.serviceAnnotations, model);
  const after = { ...before, trust, clusterRoles, expose, accountAnnotations, serviceAnnotations };
  return sameJson(after, before) ? before : { ...after, formerTrust: formerTrust(before, trust) };
}
