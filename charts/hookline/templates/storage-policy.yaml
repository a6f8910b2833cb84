{{- if and .Values.admissionPolicies.storageDecision (not .Values.shard) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hookline-storage-decision
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  # The finalizer stands behind this policy, so a fault here need not block a deletion.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [hookline.dev], apiVersions: ["*"], operations: [DELETE], resources: [models, applications]}
  variables:
    - name: isModel
      expression: request.resource.resource == 'models'
    - name: volumes
      expression: >-
        variables.isModel ? oldObject.?status.?volumes.?undecided.orValue(0) : oldObject.?status.?volumes.?total.orValue(0)
    - name: command
      expression: >-
        'kubectl patch ' + (variables.isModel ? 'model ' + oldObject.metadata.name
        : 'capp ' + oldObject.metadata.name + ' -n ' + oldObject.metadata.namespace)
  validations:
    - expression: >-
        variables.volumes == 0
        || oldObject.?spec.?removal.?storage.hasValue()
        || oldObject.?status.?storageDecision.hasValue()
        || has(oldObject.metadata.deletionTimestamp)
        || (!variables.isModel && namespaceObject.status.phase == 'Terminating')
      reason: Forbidden
      messageExpression: >-
        oldObject.metadata.name + ' has ' + string(variables.volumes) + (variables.volumes == 1 ? ' volume' : ' volumes')
        + ': set spec.removal.storage to Release to keep the data, or to Destroy to delete it; force does not decide this. For example: '
        + variables.command + ' --type merge -p \'{"spec":{"removal":{"storage":"Release"}}}\''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hookline-storage-decision
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  policyName: hookline-storage-decision
  validationActions: [Deny]
{{- end }}
