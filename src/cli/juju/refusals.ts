/** Juju's commands that have no meaning here, by the reason. */
const commandsByReason: Record<string, string> = {
  'there is no controller; install, upgrade and remove Hookline with Helm': `bootstrap controller-config destroy-controller
    enable-destroy-controller enable-ha kill-controller register sync-agent-binary unregister upgrade-controller upgrade-model`,
  "the only cloud is the kubeconfig's cluster, with the kubeconfig's credentials": `add-cloud add-credential add-k8s
    autoload-credentials clouds credentials default-credential default-region list-clouds list-credentials list-regions
    regions remove-cloud remove-credential remove-k8s set-credential show-cloud show-credential update-cloud
    update-credential update-k8s update-public-clouds`,
  "users and their rights are Kubernetes' own, in RBAC": `add-user change-user-password disable-command disable-user
    disabled-commands enable-command enable-user grant grant-cloud list-users login logout remove-user revoke revoke-cloud
    show-user users`,
  'there are no machines on Kubernetes': `add-machine list-machines machines remove-machine retry-provisioning show-machine
    upgrade-machine set-application-base`,
  "`ssh` and `scp` go through Kubernetes' exec, which needs no key": `add-ssh-key import-ssh-key list-ssh-keys remove-ssh-key
    ssh-keys`,
  'Kubernetes has no spaces; use a NetworkPolicy': `add-space bind firewall-rules list-spaces list-subnets move-to-space
    reload-spaces remove-space rename-space set-firewall-rule show-space spaces subnets`,
  'a unit has one volume for each store, of a StorageClass; see spec.storage in its Application': `add-storage
    attach-storage create-storage-pool detach-storage import-filesystem list-storage-pools remove-storage
    remove-storage-pool storage-pools update-storage-pool`,
  "secrets are kept in Kubernetes' own Secrets": `add-secret-backend list-secret-backends model-secret-backend
    remove-secret-backend secret-backends show-secret-backend update-secret-backend`,
  'use `hookline backup` and `hookline restore`': 'create-backup download-backup dump-db dump-model migrate',
  'a model is its manifests: `kubectl get applications,relations -o yaml` prints them': 'diff-bundle export-bundle',
  'only `deploy` and `refresh` ask Charmhub': 'charm-resources download find info list-charm-resources',
  'new models have no defaults of their own; use `add-model --config`': 'model-default model-defaults',
  'constraints become spec.pod when an application is deployed; see or edit that': 'constraints set-constraints',
  'tasks are Action objects: `kubectl get actions` lists them': 'list-operations operations show-operation',
  'no history of statuses is kept; `hookline history UNIT` lists its hooks': 'show-status-log',
  'a relation is either there or not; use `remove-relation`': 'resume-relation suspend-relation',
  'use `hookline wait`, or `kubectl wait`': 'wait-for',
  'use `actions --schema`': 'show-action',
  'use `storage`': 'show-storage',
  "an application's are in its spec.resources, or else those of its Charmhub release": 'list-resources resources',
  'use `offers -m MODEL`': 'find-offers show-offer',
  "Juju's API, which that needs, is not served": 'payloads',
  'use `hookline dashboard`': 'dashboard',
};

export const refusalOf = (command: string): string | undefined =>
  Object.entries(commandsByReason).find(([, commands]) => commands.split(/\s+/).includes(command))?.[0];
