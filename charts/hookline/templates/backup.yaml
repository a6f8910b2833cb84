{{- $backup := .Values.backup | default dict }}
{{- /* Checked here and not by the schema, whose errors quote the value. */}}
{{- range $index, $key := $backup.recipients }}
{{- if regexMatch "(?i)AGE-SECRET-KEY-|AGE-PLUGIN-|PRIVATE KEY" $key }}
{{- fail (printf "backup.recipients[%d] is a private key: give its public key, which `age-keygen -y FILE` prints. If it has been committed or shared, make a new one" $index) }}
{{- else if not (regexMatch "^age1[0-9a-z]{58,}$" (trim $key)) }}
{{- fail (printf "backup.recipients[%d] is not an age public key: one starts with age1, and has at least 62 characters" $index) }}
{{- end }}
{{- end }}

{{- define "hookline.backupPod" -}}
{{- $root := .root }}
{{- $backup := $root.Values.backup }}
{{- $s3 := $backup.s3 | default dict }}
{{- $name := printf "%s-backup" (include "hookline.name" $root) }}
{{- $location := include "hookline.backupLocation" $backup }}
{{- $args := list "__scheduled-backup" (printf "--state-namespace=%s" $root.Values.stateNamespace) }}
{{- range $backup.recipients }}{{ $args = append $args (printf "--recipient=%s" (trim .)) }}{{ end }}
{{- with $backup.keep }}{{ $args = append $args (printf "--keep=%d" (int .)) }}{{ end }}
{{- $args = concat $args .flags (list $location) ($backup.models | default list) }}
{{- $proxy := $root.Values.proxy | default dict }}
{{- $env := dict "AWS_ENDPOINT_URL" $s3.endpoint "AWS_REGION" $s3.region "HTTP_PROXY" $proxy.http "HTTPS_PROXY" $proxy.https "NO_PROXY" $proxy.noProxy -}}
metadata:
  labels:
    {{- merge (dict "app.kubernetes.io/name" $name) ($backup.podLabels | default dict) | toYaml | nindent 4 }}
spec:
  restartPolicy: {{ .restartPolicy }}
  serviceAccountName: {{ $name }}
  enableServiceLinks: false
  securityContext:
    {{- include "hookline.podSecurity" $root | nindent 4 }}
    {{- if and $backup.claimName $backup.fsGroup }}
    fsGroup: {{ int $backup.fsGroup }}
    {{- end }}
  {{- include "hookline.placement" $root | nindent 2 }}
  containers:
    - name: backup
      image: {{ include "hookline.image" $root | quote }}
      imagePullPolicy: {{ $root.Values.image.pullPolicy }}
      command: [/usr/local/bin/hookline]
      args: {{ toJson $args }}
      resources: {{ toJson $root.Values.resources }}
      securityContext:
        {{- include "hookline.containerSecurity" $root | nindent 8 }}
      {{- if $backup.claimName }}
      volumeMounts: [{name: backups, mountPath: {{ quote $location }}}]
  volumes: [{name: backups, persistentVolumeClaim: {claimName: {{ quote $backup.claimName }}}}]
      {{- else }}
      env:
        {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
        - {name: {{ . }}, valueFrom: {secretKeyRef: {name: {{ quote $s3.secretName }}, key: {{ . }}}}}
        {{- end }}
        {{- range $variable, $value := $env }}
        {{- if $value }}
        - {name: {{ $variable }}, value: {{ replace "$" "$$" $value | quote }}}
        {{- end }}
        {{- end }}
        {{- if $root.Values.caBundle }}
        - {name: NODE_EXTRA_CA_CERTS, value: /etc/hookline/ca.crt}
      volumeMounts: [{name: ca, mountPath: /etc/hookline}]
  volumes: [{name: ca, configMap: {name: {{ $name }}-ca}}]
        {{- end }}
      {{- end }}
{{- end }}

{{- if $backup.enabled }}
{{- $name := printf "%s-backup" (include "hookline.name" .) }}
{{- $s3 := $backup.s3 | default dict }}
{{- if not $backup.recipients }}{{ fail "backup needs an age public key in backup.recipients" }}{{ end }}
{{- if eq (empty $s3.url) (empty $backup.claimName) }}{{ fail "backup needs one of backup.s3.url and backup.claimName" }}{{ end }}
{{- if and $s3.url (not $s3.secretName) }}{{ fail "backup.s3 needs its keys: name their Secret in backup.s3.secretName" }}{{ end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  schedule: {{ required "backup needs a backup.schedule: if this is an upgrade with --reuse-values, which leaves out the new defaults, use --reset-then-reuse-values" $backup.schedule | quote }}
  timeZone: {{ $backup.timeZone | default "Etc/UTC" | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      # A second try for one model would save the others again, and push their older backups out.
      backoffLimit: 0
      podFailurePolicy:
        rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]
      # A run that hangs, or whose pod cannot start, would keep all later ones from starting.
      activeDeadlineSeconds: 3600
      template:
        {{- include "hookline.backupPod" (dict "root" . "flags" list "restartPolicy" "Never") | nindent 8 }}
---
{{- $survey := include "hookline.backupPod" (dict "root" . "flags" (list "--survey") "restartPolicy" "OnFailure") }}
# Tells the operator which models another cluster has left backups of, before any of them can start empty.
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's pod cannot be changed, so each has a name of its own.
  name: {{ $name }}-survey-{{ sha256sum $survey | trunc 8 }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  # It goes on trying until the bucket can be read.
  backoffLimit: 100000
  template:
    {{- $survey | nindent 4 }}
{{- if and $s3.url .Values.caBundle }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-ca
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
data:
  ca.crt: {{ quote .Values.caBundle }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
rules:
  - apiGroups: [hookline.dev]
    resources: [models, applications, relations, actions]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [secrets, configmaps, persistentvolumeclaims, persistentvolumes, namespaces]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
# For the record that the operator reads. RBAC cannot limit a create to one name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Values.stateNamespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [hookline-backups], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .Values.stateNamespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
