{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if and (dig "serviceMonitor" "enabled" false ($.Values.metrics | default dict)) (not .metricsFrom) }}
{{- fail "networkPolicy would keep Prometheus from the metrics: name its pods in networkPolicy.metricsFrom" }}
{{- end }}
{{- $replicas := dict "podSelector" (dict "matchLabels" (include "hookline.selector" $ | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "hookline.name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hookline.labels" $ | nindent 4 }}
spec:
  # The uninstall check has none of these labels. It listens on no port.
  podSelector: {{ toJson $replicas.podSelector }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8443, protocol: TCP}]
      {{- /* No selector matches the API server, so until its addresses are given the webhooks need the port open. */}}
      {{- if .apiServerFrom }}
      from:
        - {{ toJson $replicas }}
        - namespaceSelector: {}
          podSelector: {matchExpressions: [{key: hookline.dev/application, operator: Exists}]}
        {{- range .apiServerFrom }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
    {{- with .metricsFrom }}
    - ports: [{port: 8080, protocol: TCP}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
