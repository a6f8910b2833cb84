{{- $name := printf "%s-no-uninstall-while-models-exist" (include "hookline.name" .) }}
# Refuses to start the uninstall check for Argo CD while a Model exists. Argo CD takes a pre-delete hook that it has made,
# but that is not in its cache yet, for one that has passed. It does stop at a hook that it cannot make.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  # The Job itself stands behind this policy.
  failurePolicy: Ignore
  paramKind: {apiVersion: hookline.dev/v1alpha1, kind: Model}
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs], resourceNames: [{{ $name }}]}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
  validations:
    # Helm's Job must run, since it puts the release's status back.
    - expression: "!object.metadata.?annotations[?'argocd.argoproj.io/tracking-id'].hasValue()"
      reason: Forbidden
      messageExpression: >-
        'cannot uninstall Hookline while it serves Model ' + params.metadata.name + '; the deletion goes on once no Model is left'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        {{- if .Values.shard }}
        - {key: hookline.dev/operator, operator: In, values: [{{ quote .Values.shard }}]}
        {{- else }}
        - {key: hookline.dev/operator, operator: DoesNotExist}
        {{- end }}
