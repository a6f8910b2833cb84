{{- $name := printf "%s-metrics" (include "hookline.name" .) }}
# Any pod can reach the metrics, so those that name tenants take this token. The account has no rights: it is there so
# that Kubernetes makes the token, since one that Helm made would change at every Argo CD sync.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
