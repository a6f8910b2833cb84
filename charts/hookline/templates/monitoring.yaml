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
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
{{- $job := printf "job=%q" $name }}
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
          annotations: {summary: No Hookline replica holds the lease; no hook runs.}
        - alert: HooklineUnitsInError
          expr: sum(hookline_units{ {{- $job -}} ,agent="error"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: Hooks keep failing; see kubectl get cunit -A.}
        - alert: HooklineHookHung
          expr: max(hookline_longest_running_seconds{ {{- $job -}} ,kind="hook"}) > 600
          for: 1m
          labels: {severity: warning}
          annotations: {summary: "A hook has run for over ten minutes; see kubectl get cunit -A, then hookline interrupt."}
        - alert: HooklineRequestHung
          expr: max(hookline_longest_running_seconds{ {{- $job -}} ,kind="request"}) > 7200
          for: 1m
          labels: {severity: warning}
          annotations: {summary: An action or a command has held up its unit's hooks for two hours; see kubectl get cunit -A.}
        - alert: HooklineAgentsLost
          expr: sum(hookline_units{ {{- $job -}} ,agent="lost"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: Agents or their nodes have gone silent; see kubectl get cunit -A.}
        - alert: HooklineApplicationsStalled
          expr: sum(hookline_applications{ {{- $job -}} ,state="stalled"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: Applications need a person; see kubectl get capp -A.}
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
        - alert: HooklineWatchesBroken
          expr: max(hookline_watches_broken{ {{- $job -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: The operator cannot watch the Kubernetes API.}
{{- end }}
