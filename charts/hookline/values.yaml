image:
  # No public image exists yet: build the Dockerfile, push it, and name it here. Charm pods take their agent from it too.
  repository: hookline
  # By default the chart's appVersion.
  tag: ""
  # sha256:..., to pin the tag.
  digest: ""
  # For the operator's own pods.
  pullPolicy: IfNotPresent
# For the operator's own pods.
imagePullSecrets: []

# One replica is active; the others stand by, and pass agents on to it.
replicaCount: 2
# trace, debug, info, warn or error.
logLevel: info

# Where the ledgers live. An uninstall or a prune keeps it. Never change it on a live installation.
stateNamespace: hookline-state

# Set this only for a second installation in one cluster. It then serves the Models labelled hookline.dev/operator
# with this name, needs a stateNamespace of its own, and leaves the CRDs and the policies to the first.
shard: ""

charmBases:
  # The charm container's image is this, with a tag from the charm's base: ubuntu-24.04. Empty allows only `images`.
  repository: ghcr.io/juju/charm-base
  # Images that take the repository's place, by base: {ubuntu@24.04: registry.example.org/base:1}.
  images: {}
  # For a charm whose manifest names no base; with `images: null`, for every charm.
  default: ghcr.io/juju/charm-base:ubuntu-24.04
  # Images that hold /opt/hookline/node (see image/charm-base.Dockerfile). Their pods skip copying it, and start sooner.
  holdingNode: []
# Names of pull Secrets to add to every charm pod. Each must exist in the model's namespace.
charmPullSecrets: []

sources:
  # Where charms may come from: files, upload, charmhub, URL prefixes, oci://HOST/PATH. Empty allows all.
  allow: []
  # Permits link-local and cloud metadata addresses.
  allowLinkLocal: false
  # The service for spec.charm.charmhub.
  charmhubUrl: https://api.charmhub.io
  # Registries, with their ports, that speak plain HTTP.
  insecureRegistries: []
# A registry's host to its replacement, for every image and OCI charm: {docker.io: mirror.example.org/hub}.
registryMirrors: {}
# PEM certificates to trust for downloads, besides the usual ones.
caBundle: ""
# For downloads. Charms are told of it too, unless its URL holds a login.
proxy:
  http: ""
  https: ""
  noProxy: ""

# The ClusterRoles that the operator may bind for spec.clusterRoles. Empty allows any that a Model allows.
bindableClusterRoles: []

# Adds Hookline's kinds to Kubernetes' roles view, edit and admin. Without it, bind hookline-view and the rest yourself.
aggregateRoles: true

# Start charms even on a cluster that does not enforce RBAC, where each can read every model's secrets.
acceptUnenforcedRbac: false

# Labels what trusted charms create with app.juju.is/created-by, by a webhook that fails open and sees only their writes.
labelCreatedObjects: true

crds:
  # They are templates, so that `helm upgrade` upgrades them. `helm uninstall` keeps them.
  install: true
admissionPolicies:
  # Refuses at once to delete what has volumes and no storage decision. The finalizer holds without it.
  storageDecision: true
  # Keeps a charm with Namespace trust from its Namespace object, from Hookline's kinds and from the nodes.
  confineCharms: true

networkPolicy:
  # A NetworkPolicy that limits who may connect to the operator. For charms' pods, see the Model's networkPolicy.
  enabled: false
  # NetworkPolicy peers that the API server calls from. Until they are given, the webhooks need port 8443 open to all.
  apiServerFrom: []
  # NetworkPolicy peers that may read the metrics.
  metricsFrom: []

metrics:
  # How many applications get series of their own, 13 each. Each model's others are counted together.
  namedApplications: 1000
  # A ServiceMonitor for the Prometheus operator, and further labels for it.
  serviceMonitor:
    enabled: false
    labels: {}
  # A PrometheusRule, and further labels for it.
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap with a Grafana dashboard, labelled grafana_dashboard for Grafana's sidecar, and further labels for it.
  dashboard:
    enabled: false
    labels: {}

backup:
  # A CronJob that saves each model, encrypted, to a bucket or a volume.
  enabled: false
  # In cron's format.
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  # The models to save. Empty means all.
  models: []
  # The age public keys to encrypt to. Any one of their private keys opens a backup.
  recipients: []
  # How many backups of each model to keep. With null, none is ever deleted.
  keep: 14
  # The alert fires for a model whose last good backup is older. Keep it above the schedule's longest gap.
  maxAgeHours: 26
  s3:
    # s3://BUCKET/PREFIX.
    url: ""
    # By default, Amazon's for the region.
    endpoint: ""
    region: us-east-1
    # A Secret in the release's namespace, with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
    secretName: ""
  # In place of a bucket: a PersistentVolumeClaim in the release's namespace.
  claimName: ""
  # Makes that volume writable. Set it to null where the cluster assigns one, as OpenShift does.
  fsGroup: 65532
  # Further labels for the jobs' pods.
  podLabels: {}

# This and the rest are for the operator's own pods. The uninstall check and the backup jobs have these resources too.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: 1, memory: 1Gi}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
