{{- if eq .Values.stateNamespace .Release.Namespace }}
{{- fail "stateNamespace must differ from the release's namespace, so that the ledgers outlive the release" }}
{{- end }}
{{- if and .Values.shard (eq .Values.stateNamespace "hookline-state") }}
{{- fail "a shard needs a stateNamespace of its own" }}
{{- end }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Values.stateNamespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    {{- include "hookline.keep" . | nindent 4 }}
