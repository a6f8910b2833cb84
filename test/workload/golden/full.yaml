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
    hookline.dev/trusted: "true"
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
    - name: juju-53-udp
      port: 53
      protocol: UDP
      targetPort: 53
    - name: juju-80-tcp
      port: 80
      protocol: TCP
      targetPort: 80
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
apiVersion: rbac.authorization.k8s.io/v1
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hookline-trusted
subjects:
  - kind: ServiceAccount
    name: web
    namespace: blog
kind: RoleBinding
metadata:
  name: web:trust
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
apiVersion: rbac.authorization.k8s.io/v1
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: node-reader
subjects:
  - kind: ServiceAccount
    name: web
    namespace: blog
kind: ClusterRoleBinding
metadata:
  name: hookline:blog:web:b009c891c6
  labels:
    app.kubernetes.io/name: web
    app.kubernetes.io/managed-by: hookline
    hookline.dev/model: blog
    hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
    hookline.dev/application: web
---
apiVersion: v1
kind: Secret
type: kubernetes.io/dockerconfigjson
metadata:
  name: web-site-secret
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
data:
  .dockerconfigjson: eyJhdXRocyI6eyJleGFtcGxlLm9yZyI6eyJ1c2VybmFtZSI6InUiLCJwYXNzd29yZCI6InAifX19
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
    hookline.dev/inputs: 8f5ce18adb15ca4d
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: web-hookline
      uid: anchor
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: web
  serviceName: web-endpoints
  podManagementPolicy: Parallel
  revisionHistoryLimit: 0
  template:
    metadata:
      labels:
        team: blog
        app.kubernetes.io/name: web
        hookline.dev/model: blog
        hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
        hookline.dev/application: web
      annotations:
        kubectl.kubernetes.io/default-container: charm
        model.juju.is/id: 00000000-0000-4000-8000-000000000000
        juju.is/version: 3.6.11
        hookline.dev/revision: 2194080b234a0a5b
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroup: 170
        supplementalGroups:
          - 170
      nodeSelector:
        kubernetes.io/arch: amd64
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: web
                topologyKey: kubernetes.io/hostname
      imagePullSecrets:
        - name: web-site-secret
      initContainers:
        - name: charm-init
          image: hookline:1
          imagePullPolicy: IfNotPresent
          command:
            - /opt/hookline/bin/install-agent
            - --node
            - site
          env:
            - name: PEBBLE_IDENTITIES
              value: '{"identities":{"charm":{"access":"admin","local":{"user-id":170}}}}'
          volumeMounts:
            - name: charm-data
              mountPath: /charm
          securityContext:
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
              add:
                - NET_BIND_SERVICE
            seccompProfile:
              type: RuntimeDefault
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
              value: site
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
            - name: web-data-0123abcd
              mountPath: /var/lib/juju/storage/data/0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
              add:
                - NET_BIND_SERVICE
            seccompProfile:
              type: RuntimeDefault
            runAsUser: 170
            runAsGroup: 170
        - name: site
          image: example.org/site:1
          imagePullPolicy: IfNotPresent
          command:
            - /charm/bin/pebble
          args:
            - run
            - --create-dirs
            - --hold
            - --http
            - :38813
            - --verbose
            - --identities
            - /charm/etc/pebble/identities.yaml
          env:
            - name: JUJU_CONTAINER_NAME
              value: site
            - name: PEBBLE_SOCKET
              value: /charm/container/pebble.socket
            - name: PEBBLE
              value: /charm/container/pebble
            - name: PEBBLE_COPY_ONCE
              value: /var/lib/pebble/default
          startupProbe:
            httpGet:
              path: /v1/workloads/site
              port: 38812
            periodSeconds: 1
            failureThreshold: 2147483647
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /v1/health?level=alive
              port: 38813
            periodSeconds: 5
            failureThreshold: 3
            timeoutSeconds: 1
          readinessProbe:
            httpGet:
              path: /v1/health?level=ready
              port: 38813
            periodSeconds: 5
            failureThreshold: 1
            timeoutSeconds: 1
          volumeMounts:
            - name: charm-data
              mountPath: /charm/bin/pebble
              subPath: bin/pebble
              readOnly: true
            - name: charm-data
              mountPath: /charm/container
              subPath: containers/site
            - name: charm-data
              mountPath: /charm/etc/pebble/identities.yaml
              subPath: etc/pebble/identities.yaml
              readOnly: true
            - name: web-data-0123abcd
              mountPath: /srv
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
              add:
                - NET_BIND_SERVICE
            seccompProfile:
              type: RuntimeDefault
            runAsUser: 584
            runAsGroup: 584
          resources:
            limits:
              memory: 1Gi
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
  volumeClaimTemplates:
    - metadata:
        name: web-data-0123abcd
        labels:
          app.kubernetes.io/name: web
          app.kubernetes.io/managed-by: hookline
          hookline.dev/model: blog
          hookline.dev/model-uuid: 00000000-0000-4000-8000-000000000000
          hookline.dev/application: web
          storage.juju.is/name: data
        annotations:
          model.juju.is/id: 00000000-0000-4000-8000-000000000000
      spec:
        accessModes:
          - ReadWriteOnce
        storageClassName: fast
        resources:
          requests:
            storage: 5Gi
