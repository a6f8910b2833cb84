// What charts/hookline accepts. Helm checks it before it renders, so a mistyped value is refused rather than ignored.
import { z } from 'zod';

const strings = z.array(z.string().min(1));
const stringMap = z.record(z.string(), z.string());
const asInPod = z.record(z.string(), z.unknown());
const image = z.string().regex(/^\S+$/);

/** Every key may be left out: Helm drops one that is set to null. */
const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();

const dnsLabel = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';
const proxyUrl = z.string().regex(/^(https?:\/\/\S+)?$/);
const peer = section({ namespaceSelector: asInPod, podSelector: asInPod, ipBlock: asInPod });
const optionalObject = section({ enabled: z.boolean(), labels: stringMap });

export const chartValues = section({
  global: asInPod.describe("A parent chart's; not read."),
  enabled: z.boolean().describe("For a parent chart's condition; not read."),
  image: section({
    repository: image,
    tag: z.string().regex(/^(\w[\w.-]*)?$/),
    digest: z.string().regex(/^(sha256:[0-9a-f]{64})?$/),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
  })
    .required({ repository: true })
    .describe("The operator's image. Charm pods take their agent from it too."),
  imagePullSecrets: z.array(z.strictObject({ name: z.string() })).describe("For the operator's own pods."),
  replicaCount: z.int().min(0).describe('One replica is active; the others stand by.'),
  logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error']),
  stateNamespace: z
    .string()
    .max(63)
    .regex(new RegExp(`^${dnsLabel}$`))
    .describe('Where the ledgers live. Never change it on a live installation.'),
  // The longest name made from it is the uninstall check's, and a Job's name must fit in a label.
  shard: z
    .string()
    .max(22)
    .regex(new RegExp(`^(${dnsLabel})?$`))
    .describe('For a second installation, which serves the Models labelled hookline.dev/operator with this.'),
  charmBases: section({
    repository: z.string().regex(/^([^\s@]*[^\s@:/]\/)?[^\s@:/]*$/),
    images: z.record(z.string(), image).nullable(),
    default: image,
    holdingNode: strings,
  }).describe("The charm container's image, by the charm's base."),
  charmPullSecrets: strings.describe("Pull Secrets for every charm pod. Each must exist in the model's namespace."),
  sources: section({
    allow: strings,
    allowLinkLocal: z.boolean(),
    charmhubUrl: z.string().regex(/^https?:\/\/\S+$/),
    insecureRegistries: strings,
  }).describe('Where charms may come from.'),
  registryMirrors: z.record(z.string(), image).describe("A registry's host to its replacement."),
  caBundle: z.string().describe('PEM certificates to trust for downloads, besides the usual ones.'),
  proxy: section({ http: proxyUrl, https: proxyUrl, noProxy: z.string() }).describe('For downloads, and for charms.'),
  bindableClusterRoles: strings.describe('What spec.clusterRoles may name. Empty allows any that a Model allows.'),
  aggregateRoles: z.boolean(),
  acceptUnenforcedRbac: z.boolean(),
  labelCreatedObjects: z.boolean(),
  crds: section({ install: z.boolean() }),
  admissionPolicies: section({ storageDecision: z.boolean(), confineCharms: z.boolean() }),
  networkPolicy: section({ enabled: z.boolean(), apiServerFrom: z.array(peer), metricsFrom: z.array(peer) }),
  metrics: section({
    namedApplications: z.int().min(0),
    serviceMonitor: optionalObject,
    alerts: optionalObject,
    dashboard: optionalObject,
  }),
  backup: section({
    enabled: z.boolean(),
    schedule: z.string().min(1),
    timeZone: z.string().min(1),
    models: z.array(z.string().regex(new RegExp(`^${dnsLabel}$`))),
    // The template checks them. A schema's error quotes the value, which may be a private key.
    recipients: z.array(z.string()),
    keep: z.int().min(1),
    maxAgeHours: z.number().positive(),
    s3: section({
      url: z.string().regex(/^(s3:\/\/\w[\w.-]*(\/[^\s$]*)?)?$/),
      endpoint: z.string().regex(/^(https?:\/\/\S+)?$/),
      region: z.string(),
      secretName: z.string(),
    }),
    claimName: z.string(),
    fsGroup: z.int().min(1),
    podLabels: stringMap,
  }).describe('Scheduled backups.'),
  resources: asInPod,
  podLabels: stringMap,
  podAnnotations: stringMap,
  nodeSelector: stringMap,
  tolerations: z.array(asInPod),
  affinity: asInPod,
  priorityClassName: z.string(),
}).required({ image: true, replicaCount: true, logLevel: true, stateNamespace: true, shard: true });
