{{/* Pods hold the operator's address, so names do not depend on the release's. */}}
{{- define "hookline.name" -}}
hookline{{ with .Values.shard }}-{{ . }}{{ end }}
{{- end }}

{{/* Immutable on the Deployment: never add to it. */}}
{{- define "hookline.selector" -}}
app.kubernetes.io/name: {{ include "hookline.name" . }}
app.kubernetes.io/component: operator
{{- end }}

{{- define "hookline.labels" -}}
app.kubernetes.io/name: {{ include "hookline.name" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Outlives an uninstall, and a prune by Argo CD or Flux. */}}
{{- define "hookline.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/* A released chart knows its own image's digest, which says nothing of another tag. */}}
{{- define "hookline.unmirroredImage" -}}
{{- $digest := .Values.image.digest -}}
{{- if not (or $digest .Values.image.tag) }}{{ $digest = index .Chart.Annotations "hookline.dev/image-digest" }}{{ end -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with $digest }}@{{ . }}{{ end }}
{{- end }}

{{/* The rule of src/charm/sources/mirrors.ts, for the one image that the operator does not place itself. */}}
{{- define "hookline.image" -}}
{{- $image := include "hookline.unmirroredImage" . -}}
{{- $parts := splitList "/" $image -}}
{{- $hasHost := and (gt (len $parts) 1) (regexMatch "[.:]|^localhost$" (first $parts)) -}}
{{- $host := ternary (first $parts) "docker.io" $hasHost -}}
{{- $path := ternary (rest $parts) $parts $hasHost -}}
{{- if and (eq $host "docker.io") (eq (len $path) 1) }}{{ $path = prepend $path "library" }}{{ end -}}
{{- with get (.Values.registryMirrors | default dict) $host -}}
{{ trimSuffix "/" . }}/{{ join "/" $path }}
{{- else -}}
{{ $image }}
{{- end -}}
{{- end }}

{{- define "hookline.settings" -}}
{{- $name := include "hookline.name" . -}}
{{- $proxy := dict -}}
{{- range $key, $value := .Values.proxy }}{{ if $value }}{{ $_ := set $proxy $key $value }}{{ end }}{{ end -}}
{{- $settings := dict
  "name" .Values.shard
  "stateNamespace" .Values.stateNamespace
  "url" (printf "https://%s.%s.svc:443" $name .Release.Namespace)
  "image" (include "hookline.unmirroredImage" .)
  "trustedRole" (printf "%s-trusted" $name)
  "webhook" $name
  "charmBases" .Values.charmBases
  "charmPullSecrets" (.Values.charmPullSecrets | default list)
  "registryMirrors" (.Values.registryMirrors | default dict)
  "sources" .Values.sources
  "proxy" $proxy
  "logLevel" .Values.logLevel
-}}
{{- if not .Values.labelCreatedObjects }}{{ $_ := set $settings "labelCreatedObjects" false }}{{ end -}}
{{- range $key, $value := pick (.Values.metrics | default dict) "namedApplications" }}{{ $_ := set $settings $key $value }}{{ end -}}
{{- if .Values.acceptUnenforcedRbac }}{{ $_ := set $settings "acceptUnenforcedRbac" true }}{{ end -}}
{{- with .Values.backup }}{{ if .enabled }}{{ $_ := set $settings "backup" (dict "location" (include "hookline.backupLocation" .) "models" (.models | default list)) }}{{ end }}{{ end -}}
{{- with .Values.caBundle }}{{ $_ := set $settings "caBundle" . }}{{ end -}}
{{/* Kubernetes would expand $(NAME) in a variable's value. */}}
{{- toJson $settings | replace "$" "$$" -}}
{{- end }}

{{/* Given the values under `backup`: the bucket's address, or where the jobs mount the volume. */}}
{{- define "hookline.backupLocation" -}}
{{- (.s3 | default dict).url | default (printf "/backups/%s" .claimName) -}}
{{- end }}

{{- define "hookline.podSecurity" -}}
runAsNonRoot: true
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "hookline.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "hookline.placement" -}}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}
