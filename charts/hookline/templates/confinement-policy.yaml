{{- if and .Values.admissionPolicies.confineCharms (not .Values.shard) }}
# A charm with Namespace trust can make further ServiceAccounts and bind anyone, so this goes by where a caller is from.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hookline-confine-charms
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [hookline.dev], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: Namespaced}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [namespaces, namespaces/*]}
  matchConditions:
    - name: from-a-charm
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') || request.userInfo.username == 'system:anonymous'
  variables:
    - name: isNamespace
      expression: request.resource.resource == 'namespaces'
    - name: marks
      expression: >-
        variables.isNamespace ? oldObject.metadata.?labels.orValue({}) : namespaceObject.metadata.?labels.orValue({})
    - name: isConfined
      expression: "'hookline.dev/confined' in variables.marks"
    - name: deployers
      expression: >-
        variables.isNamespace ? [] : namespaceObject.metadata.?annotations[?'hookline.dev/deployers'].orValue('').split(',')
    - name: home
      expression: "'system:serviceaccount:' + (variables.isNamespace ? oldObject.metadata.name : request.namespace) + ':'"
    - name: isGrantedHereOnly
      expression: >-
        !authorizer.group(request.resource.group).resource(request.resource.resource).check('patch').allowed()
  validations:
    - expression: >-
        !variables.isConfined
        || !(request.userInfo.username.startsWith(variables.home) || request.userInfo.username == 'system:anonymous')
        || variables.deployers.exists(name, request.userInfo.username == variables.home + name.trim())
        || !variables.isGrantedHereOnly
      reason: Forbidden
      message: >-
        a charm with Namespace trust runs here, so this namespace's ServiceAccounts may not change the Namespace or
        Hookline's kinds; an administrator can name deployers in the Namespace's annotation hookline.dev/deployers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hookline-confine-charms
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  policyName: hookline-confine-charms
  validationActions: [Deny]
{{- end }}
