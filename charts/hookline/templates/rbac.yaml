{{- $name := include "hookline.name" . }}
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
  # Patch is for finalizers. Deleting a Model deletes what is in it, and an Action expires.
  - apiGroups: [hookline.dev]
    resources: [models]
    verbs: [get, list, watch, patch]
  - apiGroups: [hookline.dev]
    resources: [applications, relations, actions]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [hookline.dev]
    resources: [units]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [hookline.dev]
    resources: [models/status, applications/status, relations/status, actions/status, units/status]
    verbs: [patch]
  # An application's objects.
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, serviceaccounts, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterrolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # Ledgers, results and pull Secrets; and those labelled readable, though RBAC cannot select by label.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  # Only as a dry run: before 1.34, Kubernetes does not check a StatefulSet's pod template.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create]
  # What a namespace demands of a pod's requests and limits.
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  # The reclaim policy and marks of volumes; the label that confines trusted charms.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes]
    verbs: [get, list, watch, patch]
  # List finds out why a StatefulSet cannot create its pods.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  # Whether the cluster keeps charms from the ledgers, and whether a tenant may see databags.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # What a charm created is found and deleted as that charm, so a forged label gains it nothing. This adds nothing to
  # the right to create Secrets, which can ask for any ServiceAccount's token.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # The same for a charm whose Cluster trust has been taken away.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, watch, patch]
  # An application's own Role. Without these, the server reads all of a namespace's RoleBindings at each such write.
  # They add nothing to the next rule.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [bind, escalate]
  # Trust, and spec.clusterRoles.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind]
    {{- with .Values.bindableClusterRoles }}
    resourceNames: {{ prepend . (printf "%s-trusted" $name) | toJson }}
    {{- end }}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Values.stateNamespace }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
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
---
# Status is current only while the Lease is renewed, so whoever reads one may read the other. It outlives an uninstall,
# as that is when it matters most.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-lease-reader
  namespace: {{ quote .Values.stateNamespace }}
  annotations:
    {{- include "hookline.keep" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [hookline]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-lease-reader
  namespace: {{ quote .Values.stateNamespace }}
  annotations:
    {{- include "hookline.keep" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-lease-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# What a trusted charm is bound to: in its namespace, or with Cluster trust everywhere.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-trusted
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  - {nonResourceURLs: ["*"], verbs: ["*"]}
