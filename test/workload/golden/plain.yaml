source: ad6f435455a6b336
claim: web-data-0123abcd-web-1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-hookline
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
data:
  url: https://hookline.hookline-system.svc
  ca.crt: CA
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
spec:
  selector:
    app.kubernetes.io/name: web
  ports:
    - name: placeholder
      port: 65535
      protocol: TCP
      targetPort: 65535
---
apiVersion: v1
kind: Service
metadata:
  name: web-endpoints
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: web
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: web
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
rules:
  - apiGroups:
      - ""
    resources:
      - namespaces
    resourceNames:
      - blog
    verbs:
      - get
      - list
  - apiGroups:
      - ""
    resources:
      - pods
    resourceNames:
      - web-0
      - web-1
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ""
    resources:
      - services
    resourceNames:
      - web
    verbs:
      - get
      - list
      - patch
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - list
---
apiVersion: hookline.dev/v1alpha1
kind: Unit
metadata:
  name: web-0
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
---
apiVersion: rbac.authorization.k8s.io/v1
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: web
subjects:
  - kind: ServiceAccount
    name: web
    namespace: blog
kind: RoleBinding
metadata:
  name: web
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
  namespace: blog
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
  annotations:
    app.juju.is/uuid: 0123abcd
    model.juju.is/id: 00000000-0000-4000-8000-000000000000
    juju.is/version: 3.6.11
    hookline.dev/inputs: 5aca1aedcad8107c
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: web
  serviceName: web-endpoints
  podManagementPolicy: Parallel
  revisionHistoryLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: web
        hookline.dev/model: blog
        hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
        hookline.dev/application: web
      annotations:
        kubectl.kubernetes.io/default-container: charm
        model.juju.is/id: 00000000-0000-4000-8000-000000000000
        juju.is/version: 3.6.11
        hookline.dev/revision: a6613165253208eb
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 30
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: web
                topologyKey: kubernetes.io/hostname
      initContainers:
        - name: charm-init
          image: hookline:1
          imagePullPolicy: IfNotPresent
          command:
            - /opt/hookline/bin/install-agent
            - --node
          volumeMounts:
            - name: charm-data
              mountPath: /charm
          securityContext:
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            runAsUser: 65532
            runAsGroup: 65532
          terminationMessagePolicy: FallbackToLogsOnError
      containers:
        - name: charm
          image: base:1
          imagePullPolicy: IfNotPresent
          command:
            - /charm/bin/hookline-shim
            - init
          env:
            - name: JUJU_CONTAINER_NAMES
              value: ""
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: status.podIP
          readinessProbe:
            httpGet:
              path: /v1/health?level=ready
              port: 38812
            periodSeconds: 5
            failureThreshold: 2
            timeoutSeconds: 5
          volumeMounts:
            - name: charm-data
              mountPath: /charm
            - name: charm-data
              mountPath: /usr/bin/juju-exec
              subPath: bin/juju-exec
              readOnly: true
            - name: juju-state
              mountPath: /var/lib/juju
            - name: juju-logs
              mountPath: /var/log/juju
            - name: hookline-credentials
              mountPath: /var/run/secrets/hookline.dev
              readOnly: true
          securityContext:
            runAsUser: 0
            runAsGroup: 0
      volumes:
        - name: charm-data
          emptyDir: {}
        - name: juju-state
          emptyDir: {}
        - name: juju-logs
          emptyDir: {}
        - name: hookline-credentials
          projected:
            sources:
              - serviceAccountToken:
                  audience: hookline.dev
                  expirationSeconds: 86400
                  path: token
              - configMap:
                  name: web-hookline
