import { z } from 'zod';
import { mirrored } from '../../charm/sources/mirrors.ts';
import type { ImageSettings } from '../../workload/objects/images.ts';

const strings = z.array(z.string()).default([]);
const port = z.coerce.number().int().min(0).max(65535);

/** The chart writes these as JSON into `HOOKLINE_SETTINGS`. */
const schema = z.strictObject({
  /** Serve the Models labelled `hookline.dev/operator` with this. Empty: those without the label. */
  name: z.string().default(''),
  stateNamespace: z.string().default('hookline-state'),
  /** Where agents reach the operator. */
  url: z.url(),
  agentPort: port.default(8443),
  healthPort: port.default(8080),
  /** The address to listen on; by default all. */
  listen: z.string().optional(),
  image: z.string(),
  trustedRole: z.string().default('hookline-trusted'),
  /** The MutatingWebhookConfiguration to fill in. Without one, no Inspection is answered and nothing is labelled. */
  webhook: z.string().optional(),
  labelCreatedObjects: z.boolean().default(true),
  /** Start charms even where any of them can read the ledgers. */
  acceptUnenforcedRbac: z.boolean().default(false),
  /** Set if the chart schedules backups: to this location, and of these models, or with none of all. */
  backup: z.strictObject({ location: z.string(), models: strings }).optional(),
  charmBases: z
    .strictObject({
      default: z.string().optional(),
      repository: z.string().optional(),
      images: z.record(z.string(), z.string()).nullish(),
      holdingNode: strings,
    })
    // `images: null` in the chart's values asks for one image for every charm, so it turns the repository off too.
    .transform(({ repository, images, ...rest }) => ({ ...rest, images: images ?? {}, ...(images && { repository }) }))
    .prefault({}),
  registryMirrors: z.record(z.string(), z.string()).default({}),
  charmPullSecrets: strings,
  sources: z
    .strictObject({
      allow: strings,
      allowLinkLocal: z.boolean().default(false),
      charmhubUrl: z.url().default('https://api.charmhub.io'),
      insecureRegistries: strings,
    })
    .prefault({}),
  caBundle: z.string().optional(),
  proxy: z
    .strictObject({ http: z.string().optional(), https: z.string().optional(), noProxy: z.string().optional() })
    .prefault({}),
  /** How long a serving certificate is good for. Each is replaced long before then. */
  certificateSeconds: z
    .int()
    .min(10)
    .default(90 * 86_400),
  /** How many milliseconds of the operator's CPU time one pod's requests may use in each second. */
  podShareMs: z.int().positive().default(200),
  /** How often every object is reconciled even though no watch has reported a change. */
  resyncSeconds: z.number().positive().max(86_400).default(1800),
  /**
   * How long a standby waits for an active replica that has stopped renewing its Lease. The CLI expects a renewal every
   * 5 s, which sets the maximum. How long a silent leader unit keeps its place is no setting: `is-leader` promises it.
   */
  leaseSeconds: z.int().min(5).max(30).default(15),
  /** How long a replica that has wound down keeps its address, for the Service to drop it. */
  lingerSeconds: z.int().min(0).max(10).default(3),
  /** How long an agent may be silent before its Unit says so. The default is over twice an agent's longest back-off. */
  agentLostSeconds: z.int().min(5).default(30),
  /** The wait before a failed hook's first retry. It doubles with each failure, up to 5 min. */
  hookRetrySeconds: z.number().positive().max(300).default(5),
  /** How many applications get metrics under their own names. */
  namedApplications: z.int().min(0).default(1000),
  /** Holds the bearer token that a scrape needs for the metrics by model. */
  metricsTokenFile: z.string().default('/var/run/secrets/hookline.dev/metrics/token'),
  cacheDir: z.string().default('/var/cache/hookline'),
  logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error']).default('info'),
});

export type Settings = z.infer<typeof schema>;

export function parseSettings(text: string | undefined): Settings {
  if (!text) throw new Error('cannot start: HOOKLINE_SETTINGS is not set; install the operator with its Helm chart');
  const parsed = schema.safeParse(JSON.parse(text));
  if (!parsed.success) throw new Error(`cannot read HOOKLINE_SETTINGS: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export const architecture = { x64: 'amd64', ppc64: 'ppc64el' }[process.arch as string] ?? process.arch;

export const imageSettings = (settings: Settings): ImageSettings => ({
  agentImage: mirrored(settings.image, settings.registryMirrors),
  architecture,
  charmBases: settings.charmBases,
  mirrors: settings.registryMirrors,
  pullSecrets: settings.charmPullSecrets,
});
