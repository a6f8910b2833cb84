{{- /* With one replica a budget would only block drains; pods keep running while the operator is away. */}}
{{- if gt (int .Values.replicaCount) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "hookline.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hookline.selector" . | nindent 6 }}
{{- end }}
