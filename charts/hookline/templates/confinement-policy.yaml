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
    # It changes nothing, and tells no more than such a charm can find out.
    excludeResourceRules:
      - {apiGroups: [hookline.dev], apiVersions: ["*"], operations: [CREATE], resources: [inspections]}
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
---
# Whoever reaches a node reaches every model on it. The charm can have a controller make its pod, so this covers all pods.
# Not a Pod Security label of our own, which would loosen a cluster whose default is restricted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hookline-confine-pods
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: hookline.dev/confined, operator: Exists}
        - {key: pod-security.kubernetes.io/enforce, operator: DoesNotExist}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
  variables:
    - name: spec
      expression: dyn(object.spec)
    - name: containers
      expression: >-
        variables.spec.containers + variables.spec.?initContainers.orValue([]) + variables.spec.?ephemeralContainers.orValue([])
    # Those that Pod Security's baseline allows.
    - name: usualCapabilities
      expression: >-
        ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP',
        'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']
  validations:
    - expression: >-
        !variables.spec.?hostNetwork.orValue(false) && !variables.spec.?hostPID.orValue(false)
        && !variables.spec.?hostIPC.orValue(false)
        && variables.spec.?volumes.orValue([]).all(volume, !has(volume.hostPath))
        && variables.containers.all(container,
        !container.?securityContext.?privileged.orValue(false)
        && container.?securityContext.?capabilities.?add.orValue([]).all(name, name in variables.usualCapabilities)
        && container.?ports.orValue([]).all(port, port.?hostPort.orValue(0) == 0))
      reason: Forbidden
      message: >-
        a charm with Namespace trust runs here, so no pod may reach its node by privilege, added capabilities, or host
        paths, ports or namespaces; an administrator can decide otherwise with the Namespace's label
        pod-security.kubernetes.io/enforce
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hookline-confine-pods
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
spec:
  policyName: hookline-confine-pods
  validationActions: [Deny]
{{- end }}
