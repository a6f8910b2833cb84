{{- $name := include "hookline.name" . }}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "hookline.labels" . | fromYaml) (.Values.metrics.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  endpoints:
    - port: metrics
      authorization:
        credentials: {name: {{ $name }}-metrics, key: token}
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
{{- $job := printf "job=%q" $name }}
{{- $model := "{{ $labels.model }}" }}
{{- $application := "{{ $labels.application }}" }}
{{- $subject := printf "%s/%s" $model $application }}
{{- /* An AlertmanagerConfig gets the alerts that are labelled with its namespace, so a tenant can route their own. */}}
{{- $tenants := dict "severity" "warning" "namespace" $model | toJson }}
{{- /* For the applications that are counted together, the whole model is to be explained. */}}
{{- $why := printf "see hookline why -n %s{{ if ne $labels.application `_other` }} %s{{ end }}" $model $application }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "hookline.labels" . | fromYaml) (.Values.metrics.alerts.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
    - name: {{ $name }}
      rules:
        - alert: HooklineNotActive
          expr: absent(hookline_active{ {{- $job -}} } == 1)
          for: 2m
          labels: {severity: critical}
          annotations: {summary: No Hookline replica is active; no hook runs.}
        - alert: HooklineScrapeUnauthenticated
          expr: max(hookline_scrape_authenticated{ {{- $job -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "No alert about an application can fire; scrape with the token in Secret {{ $name }}-metrics."}
        - alert: HooklineUnitsInError
          expr: max by (model, application) (hookline_application_units{ {{- $job -}} ,state="error"}) > 0
          for: 10m
          labels: {{ $tenants }}
          annotations: {summary: "A hook of {{ $subject }} keeps failing; {{ $why }}."}
        - alert: HooklineHookHung
          expr: max by (model, application) (hookline_application_longest_running_seconds{ {{- $job -}} ,kind="hook"}) > 600
          for: 1m
          labels: {{ $tenants }}
          annotations: {summary: "A hook of {{ $subject }} has run for over ten minutes; {{ $why }}, then hookline interrupt."}
        - alert: HooklineRequestHung
          expr: max by (model, application) (hookline_application_longest_running_seconds{ {{- $job -}} ,kind="request"}) > 7200
          for: 1m
          labels: {{ $tenants }}
          annotations: {summary: "An action or a command has held up a unit of {{ $subject }} for two hours; {{ $why }}."}
        - alert: HooklineAgentsLost
          expr: max by (model, application) (hookline_application_units{ {{- $job -}} ,state="lost"}) > 0
          for: 5m
          labels: {{ $tenants }}
          annotations: {summary: "An agent of {{ $subject }}, or its node, has gone silent; {{ $why }}."}
        - alert: HooklineApplicationsStalled
          expr: max by (model, application) (hookline_application_state{ {{- $job -}} ,state="stalled"}) > 0
          for: 10m
          labels: {{ $tenants }}
          annotations: {summary: "{{ $subject }} needs a person; {{ $why }}."}
        - alert: HooklineApplicationNotReady
          expr: max by (model, application) (hookline_application_state{ {{- $job -}} ,state="waiting"}) > 0
          for: 1h
          labels: {{ $tenants }}
          annotations: {summary: "{{ $subject }} has been waiting for an hour; {{ $why }}."}
        - alert: HooklineRelationsStalled
          expr: max by (model) (hookline_model_relations{ {{- $job -}} ,state="stalled"}) > 0
          for: 10m
          labels: {{ $tenants }}
          annotations: {summary: "A Relation in {{ $model }} needs a person; see hookline why -n {{ $model }}."}
        - alert: HooklineReconcileErrors
          expr: sum by (queue) (rate(hookline_reconcile_errors_total{ {{- $job -}} }[10m])) > 0
          for: 20m
          labels: {severity: warning}
          annotations: {summary: Reconciles keep failing; see the operator's log.}
        - alert: HooklineQueueBacklog
          expr: max by (queue) (hookline_queue_depth{ {{- $job -}} }) > 100
          for: 10m
          labels: {severity: warning}
          annotations: {summary: The operator is not keeping up.}
        - alert: HooklineAgentsThrottled
          expr: sum(rate(hookline_agent_refusals_total{ {{- $job -}} ,code="429"}[10m])) > 0.5
          for: 20m
          labels: {severity: warning}
          annotations: {summary: A charm keeps asking for more than its share; its own hooks are slowed.}
        - alert: HooklineCertificateExpiring
          expr: min(hookline_certificate_remaining_seconds{ {{- $job -}} }) < 30 * 86400
          for: 1h
          labels: {severity: warning}
          annotations: {summary: The certificate that agents check is not being renewed; see the operator's log.}
        {{- if dig "enabled" false (.Values.backup | default dict) }}
        - alert: HooklineBackupTooOld
          expr: max by (model) (hookline_backup_age_seconds{ {{- $job -}} }) > {{ required "the alerts need a backup.maxAgeHours: if this is an upgrade with --reuse-values, which leaves out the new defaults, use --reset-then-reuse-values" .Values.backup.maxAgeHours }} * 3600
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "Model {{ $model }} has no recent backup; see the log of the last {{ $name }}-backup Job."}
        {{- end }}
        - alert: HooklineWatchesBroken
          expr: max(hookline_watches_broken{ {{- $job -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: The operator cannot watch the Kubernetes API.}
{{- end }}
{{- if dig "dashboard" "enabled" false .Values.metrics }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "hookline.labels" . | fromYaml) (.Values.metrics.dashboard.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  hookline.json: {{ .Files.Get "files/dashboard.yaml" | fromYaml | toJson | quote }}
{{- end }}
