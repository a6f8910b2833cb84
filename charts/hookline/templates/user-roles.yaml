{{- define "hookline.userRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hookline-{{ .role }}
  labels:
    {{- include "hookline.labels" .root | nindent 4 }}
    {{- /* An upgrade with --reuse-values has no such key. */}}
    {{- if ne (toString .root.Values.aggregateRoles) "false" }}
    rbac.authorization.k8s.io/aggregate-to-{{ .role }}: "true"
    {{- end }}
{{- end }}
{{- if not .Values.shard }}
# Kubernetes adds view to edit, and edit to admin, so each of these has only what the one before lacks.
{{ include "hookline.userRole" (dict "root" . "role" "view") }}
rules:
  # Models count only in a ClusterRoleBinding.
  - apiGroups: [hookline.dev]
    resources: [models, applications, applications/scale, relations, actions, units]
    verbs: [get, list, watch]
  # Only as a dry run, which is how the operator is asked about the namespace's Model.
  - apiGroups: [hookline.dev]
    resources: [inspections]
    verbs: [create]
---
# Nobody but the operator writes status, and only an administrator writes Models, which set a tenant's limits.
{{ include "hookline.userRole" (dict "root" . "role" "edit") }}
rules:
  - apiGroups: [hookline.dev]
    resources: [applications, relations, actions]
    verbs: [create, update, patch, delete, deletecollection]
  # A Unit has no spec. Its annotations resolve and interrupt hooks.
  - apiGroups: [hookline.dev]
    resources: [applications/scale, units]
    verbs: [update, patch]
---
{{ include "hookline.userRole" (dict "root" . "role" "admin") }}
rules:
  # The operator checks this before it shows a databag or a charm's secret.
  - apiGroups: [hookline.dev]
    resources: [inspections/values]
    verbs: [get]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hookline-inspections
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [hookline.dev], apiVersions: ["*"], operations: [CREATE], resources: [inspections]}
  validations:
    - expression: request.dryRun
      reason: Forbidden
      message: an Inspection is never stored, so create it with --dry-run=server
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hookline-inspections
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  policyName: hookline-inspections
  validationActions: [Deny]
{{- end }}
