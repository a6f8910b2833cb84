/** Where things are in a unit's pod. The operator writes these into pod templates, so none may ever change. */

/** In the Hookline image, and in base images that already hold the agent's Node. */
export const imageRoot = '/opt/hookline';

/** The `charm-data` volume, as the init container and the charm container see it. */
export const sharedRoot = '/charm';

/** A projected volume that only the charm container mounts: `token`, `ca.crt` and `url`. */
export const credentialsDir = '/var/run/secrets/hookline.dev';
export const tokenAudience = 'hookline.dev';

/** The agent answers the readiness probe here; workload container number i has its Pebble on the port 1 + i higher. */
export const probePort = 38812;

/** A variable of the charm container: the names, with commas between, of its other variables that hooks get. */
export const hookVariables = 'HOOKLINE_HOOK_VARIABLES';

/** On `probePort`, the startup probe of a workload container. */
export const workloadProbePath = (container: string): string => `/v1/workloads/${container}`;

export const jujuRoot = '/var/lib/juju';

export const pebbleSocket = (container: string): string => `${sharedRoot}/containers/${container}/pebble.socket`;

export const unitTag = (unit: string): string => `unit-${unit.replace('/', '-')}`;
