# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.hookline.dev
spec:
  group: hookline.dev
  scope: Namespaced
  names:
    kind: Application
    plural: applications
    singular: application
    shortNames:
      - capp
    categories:
      - charms
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.scale
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Since
          type: date
          jsonPath: .status.conditions[?(@.type=="Ready")].lastTransitionTime
        - name: Charm
          type: string
          jsonPath: .status.charm.name
        - name: Scale
          type: integer
          jsonPath: .spec.scale
        - name: Status
          type: string
          jsonPath: .status.workload.state
        - name: Leader
          type: string
          jsonPath: .status.leader
          priority: 1
        - name: Old agent
          type: boolean
          jsonPath: .status.agent.outdated
          priority: 1
        - name: Drift
          type: string
          jsonPath: .status.drift
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: An Application runs a charm as a StatefulSet of units.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - charm
              description: The charm to run, and how.
              properties:
                charm:
                  type: object
                  x-kubernetes-validations:
                    - rule: "[has(self.files), has(self.url), has(self.charmhub), has(self.oci), has(self.upload)].filter(given, given).size() == 1"
                      message: set exactly one of files, url, charmhub, oci, upload
                    - rule: has(self.url) == has(self.sha256)
                      message: url and sha256 go together
                  description: "Where the charm comes from: exactly one of files, url, charmhub, oci and upload."
                  properties:
                    files:
                      description: The charm itself, by path. dispatch, hooks/* and actions/* are made executable.
                      type: object
                      additionalProperties:
                        type: string
                    url:
                      description: The address of a .charm file. Needs sha256.
                      type: string
                      maxLength: 4096
                      pattern: ^https?:\/\/\S+$
                    sha256:
                      description: The SHA-256 of the file at url.
                      type: string
                      pattern: ^[0-9a-fA-F]{64}$
                    charmhub:
                      description: A charm from Charmhub.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 100
                          pattern: ^[a-z][a-z0-9-]*$
                          description: The charm's name on Charmhub.
                        channel:
                          description: "[TRACK/]RISK[/BRANCH]. Resolved once; moves only with the spec."
                          type: string
                          maxLength: 200
                        revision:
                          description: A fixed revision.
                          type: integer
                          minimum: 0
                        base:
                          description: Which build to take, such as ubuntu@24.04. By default the running base, or else the newest.
                          type: string
                          pattern: ^[a-z]+@[0-9.]+$
                        url:
                          description: Another Charmhub service than the operator's default.
                          type: string
                          maxLength: 4096
                          pattern: ^https?:\/\/\S+$
                    oci:
                      description: An OCI artifact whose layer is the .charm file.
                      type: string
                      maxLength: 1024
                      pattern: ^\S+$
                    upload:
                      description: The SHA-256 of a charm that `hookline deploy` stored in this namespace.
                      type: string
                      pattern: ^[0-9a-fA-F]{64}$
                    secretName:
                      description: A readable Secret with credentials for url or oci.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    edits:
                      description: Files that `hookline deploy --watch` lays over the charm. A change replaces no pod.
                      type: object
                      required:
                        - upload
                        - of
                      properties:
                        upload:
                          type: string
                          pattern: ^[0-9a-fA-F]{64}$
                          description: The SHA-256 of the edits, which are stored like an uploaded charm.
                        of:
                          type: string
                          pattern: ^[0-9a-fA-F]{64}$
                          description: The SHA-256 of the charm that was edited. With any other, the edits are ignored.
                    switchFrom:
                      description: The name of the charm that runs now, to replace it with one of another name on the same data.
                      type: string
                      maxLength: 253
                    baseImage:
                      description: The charm container's image. By default the chart's for the charm's base.
                      type: string
                      maxLength: 1024
                      pattern: ^\S+$
                    warmStart:
                      description: False makes each hook import its Python libraries afresh. True by default. A change replaces no pod.
                      type: boolean
                scale:
                  default: 1
                  description: How many units. Scaling down keeps their volumes.
                  type: integer
                  minimum: 0
                  maximum: 1000
                config:
                  description: Values for the charm's options.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                configFrom:
                  description: Options whose values come from Secrets, and follow them.
                  type: object
                  additionalProperties:
                    type: object
                    required:
                      - secretName
                    properties:
                      secretName:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        description: 'A Secret in this namespace, labelled hookline.dev/readable: "true".'
                      key:
                        description: One value. Without it the Secret is granted, and its URI is the value.
                        type: string
                secrets:
                  description: Readable Secrets that the charm may read by their URIs. Taking one out revokes it at once.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    description: 'A Secret in this namespace, labelled hookline.dev/readable: "true".'
                resources:
                  description: The charm's images and files, by resource name.
                  type: object
                  maxProperties: 256
                  additionalProperties:
                    type: object
                    x-kubernetes-validations:
                      - rule: "[has(self.image), has(self.url), has(self.upload), has(self.revision)].filter(given, given).size() == 1"
                        message: set exactly one of image, url, upload, revision
                      - rule: has(self.url) == has(self.sha256)
                        message: url and sha256 go together
                    properties:
                      image:
                        description: For an oci-image resource.
                        type: string
                        maxLength: 1024
                        pattern: ^\S+$
                      url:
                        description: For a file resource. Needs sha256.
                        type: string
                        maxLength: 4096
                        pattern: ^https?:\/\/\S+$
                      sha256:
                        description: The SHA-256 of the file at url.
                        type: string
                        pattern: ^[0-9a-fA-F]{64}$
                      upload:
                        description: "For a file resource: the SHA-256 of a file that `hookline deploy` stored."
                        type: string
                        pattern: ^[0-9a-fA-F]{64}$
                      revision:
                        description: A fixed Charmhub revision of the resource.
                        type: integer
                        minimum: 0
                      secretName:
                        description: A readable Secret with credentials for url.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                storage:
                  description: The charm's stores, by name.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      size:
                        description: By default the charm's minimum, or 1Gi. May grow.
                        type: string
                        maxLength: 32
                        pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[kMGTPE])?$
                      class:
                        description: A StorageClass; by default the cluster's.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      volumes:
                        description: "Released PersistentVolumes to import: the first for unit 0."
                        type: array
                        items:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      abandon:
                        description: "PersistentVolumes to go on without, lost or not: their units start empty. Deletes nothing."
                        type: array
                        items:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                trust:
                  default: None
                  description: The charm's rights in Kubernetes, up to the Model's allowTrust.
                  type: string
                  enum:
                    - None
                    - Namespace
                    - Cluster
                clusterRoles:
                  description: A narrow alternative to Cluster trust, from the Model's allowClusterRoles.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                offers:
                  description: Endpoints that other models may relate to. Withdrawing an offer breaks its relations.
                  type: object
                  additionalProperties:
                    type: object
                    required:
                      - models
                    properties:
                      models:
                        type: array
                        description: The models that may relate to it, as NAME or NAME@UUID.
                        items:
                          type: string
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(@[0-9a-f-]{36})?$
                expose:
                  type: object
                  required:
                    - type
                  x-kubernetes-validations:
                    - rule: self.type != 'Ingress' || has(self.host)
                      message: the type Ingress needs a host
                    - rule: self.type in ["Ingress"] || !(has(self.host) || has(self.path) || has(self.tlsSecretName))
                      message: only the type Ingress takes host, path, tlsSecretName
                    - rule: self.type in ["LoadBalancer"] || !(has(self.sourceRanges))
                      message: only the type LoadBalancer takes sourceRanges
                    - rule: self.type in ["LoadBalancer","Ingress"] || !(has(self.className))
                      message: only the type LoadBalancer or Ingress takes className
                  description: Makes it reachable from outside the cluster. Unset it to take that back.
                  properties:
                    type:
                      type: string
                      enum:
                        - LoadBalancer
                        - NodePort
                        - Ingress
                      description: A Service of this type, or an Ingress. The Model's allowExpose must have it.
                    annotations:
                      description: For that Service, or for the Ingress.
                      type: object
                      additionalProperties:
                        type: string
                    ports:
                      description: These ports, open or not. By default all that the charm opens. An Ingress takes the lowest TCP port.
                      minItems: 1
                      maxItems: 100
                      type: array
                      items:
                        type: integer
                        minimum: 1
                        maximum: 65535
                    className:
                      description: An IngressClass, or the Service's loadBalancerClass.
                      type: string
                      minLength: 1
                      maxLength: 253
                    sourceRanges:
                      description: "For a LoadBalancer: the CIDRs that may connect. By default all."
                      minItems: 1
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 64
                    host:
                      description: "For an Ingress, which needs it: the name that it answers to."
                      type: string
                      maxLength: 253
                      pattern: ^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                    path:
                      description: "For an Ingress: a path prefix. By default /."
                      type: string
                      maxLength: 1024
                      pattern: ^\/\S*$
                    tlsSecretName:
                      description: "For an Ingress: a Secret in this namespace with the host's certificate."
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                disruptionBudget:
                  type: object
                  description: What a drain may take. By default one pod at a time, from two units up. A change restarts no pod.
                  properties:
                    enabled:
                      description: With false, Hookline makes no PodDisruptionBudget.
                      type: boolean
                    maxUnavailable:
                      description: How many pods may be down before evictions wait. 1 unless set; 0 allows none of a ready pod.
                      type: integer
                      minimum: 0
                      maximum: 1000
                waitFor:
                  description: Holds the first hook until these are ready.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    required:
                      - kind
                      - name
                    properties:
                      kind:
                        type: string
                        enum:
                          - StatefulSet
                          - Application
                        description: What to wait for.
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        description: Its name in this namespace.
                pod:
                  description: Settings for the pods. A change rolls them.
                  type: object
                  properties:
                    labels:
                      description: Further labels for the pods.
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Further annotations for the pods.
                      type: object
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: As in a Pod.
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      description: As in a Pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    tolerations:
                      description: As in a Pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: As in a Pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: As in a Pod.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                    imagePullSecrets:
                      description: As in a Pod.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            description: A pull Secret in this namespace.
                    securityContext:
                      description: As in a Pod; merged over Hookline's own.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    terminationGracePeriodSeconds:
                      description: How long the stop hook and the workloads have when a pod is deleted. By default 30.
                      type: integer
                      minimum: 1
                      maximum: 86400
                    enableServiceLinks:
                      description: "As in a Pod: false leaves out variables such as REDIS_PORT."
                      type: boolean
                    volumes:
                      description: Further volumes, for containers to mount.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                            description: What volumeMounts call it. Give it exactly one source.
                          emptyDir:
                            description: As in a Pod.
                            type: object
                            properties:
                              medium:
                                description: As in a Pod.
                                type: string
                                enum:
                                  - ""
                                  - Memory
                              sizeLimit:
                                description: As in a Pod.
                                type: string
                                maxLength: 32
                                pattern: ^[0-9]+(\.[0-9]+)?([KMGTPE]i|[kMGTPE])?$
                          secret:
                            description: As in a Pod, of a readable Secret.
                            type: object
                            required:
                              - secretName
                            properties:
                              secretName:
                                type: string
                                maxLength: 190
                                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                              defaultMode:
                                description: Permission bits.
                                type: integer
                                minimum: 0
                                maximum: 511
                              items:
                                description: These keys alone. By default all.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - path
                                  properties:
                                    key:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      description: One of its keys.
                                    path:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: A relative path in the volume.
                                    mode:
                                      description: Permission bits.
                                      type: integer
                                      minimum: 0
                                      maximum: 511
                              optional:
                                description: As in a Pod.
                                type: boolean
                          configMap:
                            description: As in a Pod, of a readable ConfigMap.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                maxLength: 190
                                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                              defaultMode:
                                description: Permission bits.
                                type: integer
                                minimum: 0
                                maximum: 511
                              items:
                                description: These keys alone. By default all.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - path
                                  properties:
                                    key:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      description: One of its keys.
                                    path:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: A relative path in the volume.
                                    mode:
                                      description: Permission bits.
                                      type: integer
                                      minimum: 0
                                      maximum: 511
                              optional:
                                description: As in a Pod.
                                type: boolean
                          downwardAPI:
                            description: As in a Pod.
                            type: object
                            required:
                              - items
                            properties:
                              defaultMode:
                                description: Permission bits.
                                type: integer
                                minimum: 0
                                maximum: 511
                              items:
                                type: array
                                description: The files.
                                items:
                                  type: object
                                  required:
                                    - path
                                  properties:
                                    path:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: A relative path in the volume.
                                    mode:
                                      description: Permission bits.
                                      type: integer
                                      minimum: 0
                                      maximum: 511
                                    fieldRef:
                                      description: A field of the pod.
                                      type: object
                                      required:
                                        - fieldPath
                                      properties:
                                        apiVersion:
                                          description: As in a Pod.
                                          type: string
                                          enum:
                                            - v1
                                        fieldPath:
                                          type: string
                                          maxLength: 400
                                          description: Such as metadata.name.
                                    resourceFieldRef:
                                      description: A container's request or limit.
                                      type: object
                                      required:
                                        - resource
                                      properties:
                                        containerName:
                                          description: Needed in a volume.
                                          type: string
                                          maxLength: 63
                                        resource:
                                          type: string
                                          pattern: ^(limits|requests)\.(cpu|memory|ephemeral-storage)$
                                          description: Such as limits.memory.
                                        divisor:
                                          description: Such as 1m or 1Mi.
                                          type: string
                                          pattern: ^1(m|k|[KMGTPE]i|[MGTPE])?$
                          projected:
                            description: As in a Pod, of secret, configMap, downwardAPI and, if the Model allows it, serviceAccountToken.
                            type: object
                            required:
                              - sources
                            properties:
                              defaultMode:
                                description: Permission bits.
                                type: integer
                                minimum: 0
                                maximum: 511
                              sources:
                                type: array
                                description: Each has exactly one source.
                                items:
                                  type: object
                                  properties:
                                    secret:
                                      description: As in a Pod.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 190
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                        items:
                                          description: These keys alone. By default all.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                              - key
                                              - path
                                            properties:
                                              key:
                                                type: string
                                                maxLength: 253
                                                pattern: ^[-._a-zA-Z0-9]+$
                                                description: One of its keys.
                                              path:
                                                type: string
                                                minLength: 1
                                                maxLength: 1024
                                                description: A relative path in the volume.
                                              mode:
                                                description: Permission bits.
                                                type: integer
                                                minimum: 0
                                                maximum: 511
                                        optional:
                                          description: As in a Pod.
                                          type: boolean
                                    configMap:
                                      description: As in a Pod.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 190
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                        items:
                                          description: These keys alone. By default all.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                              - key
                                              - path
                                            properties:
                                              key:
                                                type: string
                                                maxLength: 253
                                                pattern: ^[-._a-zA-Z0-9]+$
                                                description: One of its keys.
                                              path:
                                                type: string
                                                minLength: 1
                                                maxLength: 1024
                                                description: A relative path in the volume.
                                              mode:
                                                description: Permission bits.
                                                type: integer
                                                minimum: 0
                                                maximum: 511
                                        optional:
                                          description: As in a Pod.
                                          type: boolean
                                    downwardAPI:
                                      description: As in a Pod.
                                      type: object
                                      required:
                                        - items
                                      properties:
                                        items:
                                          type: array
                                          description: The files.
                                          items:
                                            type: object
                                            required:
                                              - path
                                            properties:
                                              path:
                                                type: string
                                                minLength: 1
                                                maxLength: 1024
                                                description: A relative path in the volume.
                                              mode:
                                                description: Permission bits.
                                                type: integer
                                                minimum: 0
                                                maximum: 511
                                              fieldRef:
                                                description: A field of the pod.
                                                type: object
                                                required:
                                                  - fieldPath
                                                properties:
                                                  apiVersion:
                                                    description: As in a Pod.
                                                    type: string
                                                    enum:
                                                      - v1
                                                  fieldPath:
                                                    type: string
                                                    maxLength: 400
                                                    description: Such as metadata.name.
                                              resourceFieldRef:
                                                description: A container's request or limit.
                                                type: object
                                                required:
                                                  - resource
                                                properties:
                                                  containerName:
                                                    description: Needed in a volume.
                                                    type: string
                                                    maxLength: 63
                                                  resource:
                                                    type: string
                                                    pattern: ^(limits|requests)\.(cpu|memory|ephemeral-storage)$
                                                    description: Such as limits.memory.
                                                  divisor:
                                                    description: Such as 1m or 1Mi.
                                                    type: string
                                                    pattern: ^1(m|k|[KMGTPE]i|[MGTPE])?$
                                    serviceAccountToken:
                                      description: If the Model's allowVolumeTypes has it.
                                      type: object
                                      required:
                                        - path
                                      properties:
                                        audience:
                                          description: Any but Hookline's own.
                                          type: string
                                          maxLength: 1024
                                        expirationSeconds:
                                          description: As in a Pod.
                                          type: integer
                                          minimum: 600
                                          maximum: 2147483647
                                        path:
                                          type: string
                                          minLength: 1
                                          maxLength: 1024
                                          description: A relative path in the volume.
                          persistentVolumeClaim:
                            description: As in a Pod, if the Model's allowClaims has it. All units share it.
                            type: object
                            required:
                              - claimName
                            properties:
                              claimName:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                description: One of the Model's allowClaims.
                              readOnly:
                                description: As in a Pod.
                                type: boolean
                          csi:
                            description: As in a Pod, if the Model's allowVolumeTypes has it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          ephemeral:
                            description: As in a Pod, if the Model's allowVolumeTypes has it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          hostPath:
                            description: As in a Pod, if the Model's allowVolumeTypes has it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          image:
                            description: As in a Pod, if the Model's allowVolumeTypes has it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nfs:
                            description: As in a Pod, if the Model's allowVolumeTypes has it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    containers:
                      description: "By container: charm, charm-init, or one of the charm's workloads."
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          env:
                            description: As in a container, of readable Secrets and ConfigMaps. Hooks get the charm container's.
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                                  description: The variable's name.
                                value:
                                  description: As in a Pod, which expands $(NAME).
                                  type: string
                                valueFrom:
                                  description: "In place of value: exactly one source."
                                  type: object
                                  properties:
                                    secretKeyRef:
                                      description: A Secret's key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 190
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                        key:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[-._a-zA-Z0-9]+$
                                          description: One of its keys.
                                        optional:
                                          description: As in a Pod.
                                          type: boolean
                                    configMapKeyRef:
                                      description: A ConfigMap's key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 190
                                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                          description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                        key:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[-._a-zA-Z0-9]+$
                                          description: One of its keys.
                                        optional:
                                          description: As in a Pod.
                                          type: boolean
                                    fieldRef:
                                      description: A field of the pod.
                                      type: object
                                      required:
                                        - fieldPath
                                      properties:
                                        apiVersion:
                                          description: As in a Pod.
                                          type: string
                                          enum:
                                            - v1
                                        fieldPath:
                                          type: string
                                          maxLength: 400
                                          description: Such as metadata.name.
                                    resourceFieldRef:
                                      description: A container's request or limit.
                                      type: object
                                      required:
                                        - resource
                                      properties:
                                        containerName:
                                          description: Needed in a volume.
                                          type: string
                                          maxLength: 63
                                        resource:
                                          type: string
                                          pattern: ^(limits|requests)\.(cpu|memory|ephemeral-storage)$
                                          description: Such as limits.memory.
                                        divisor:
                                          description: Such as 1m or 1Mi.
                                          type: string
                                          pattern: ^1(m|k|[KMGTPE]i|[MGTPE])?$
                          envFrom:
                            description: As in a container, of the same. For workloads only.
                            type: array
                            items:
                              type: object
                              properties:
                                prefix:
                                  description: Goes before each key.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                                secretRef:
                                  description: All of a Secret's keys.
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 190
                                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                      description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                    optional:
                                      description: As in a Pod.
                                      type: boolean
                                configMapRef:
                                  description: All of a ConfigMap's keys.
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 190
                                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                      description: 'In this namespace, and labelled hookline.dev/readable: "true".'
                                    optional:
                                      description: As in a Pod.
                                      type: boolean
                          volumeMounts:
                            description: "As in a container: name, mountPath, subPath and readOnly."
                            type: array
                            items:
                              type: object
                              required:
                                - name
                                - mountPath
                              properties:
                                name:
                                  type: string
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                                  description: One of spec.pod.volumes.
                                mountPath:
                                  type: string
                                  maxLength: 1024
                                  pattern: ^\/
                                  description: An absolute path.
                                subPath:
                                  description: As in a Pod.
                                  type: string
                                  maxLength: 1024
                                readOnly:
                                  description: As in a Pod.
                                  type: boolean
                          resources:
                            description: As in a container.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          securityContext:
                            description: As in a container; merged over Hookline's own.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                service:
                  description: The Service that has the Application's name.
                  type: object
                  properties:
                    annotations:
                      description: Further annotations for it.
                      type: object
                      additionalProperties:
                        type: string
                serviceAccount:
                  description: The pods' ServiceAccount.
                  type: object
                  properties:
                    annotations:
                      description: Those that the Model's allowServiceAccountAnnotations allows.
                      type: object
                      additionalProperties:
                        type: string
                paused:
                  description: No hooks, repairs or leader changes until it is unset.
                  type: boolean
                removal:
                  type: object
                  description: How to remove this. Unset fields are inherited from the Model.
                  properties:
                    storage:
                      description: Destroy deletes the volumes; Release keeps them. There is no default, and force implies neither.
                      type: string
                      enum:
                        - Destroy
                        - Release
                    force:
                      description: Pass over failed hooks and cluster errors. May be set during a removal.
                      type: boolean
                    timeout:
                      description: With force, how long each step may wait. 1m unless set; 0s runs no hook.
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
            status:
              type: object
              required:
                - observedGeneration
              description: Written by the operator.
              default:
                observedGeneration: -1
              properties:
                observedGeneration:
                  type: integer
                  description: The generation that this status describes; -1 before the first.
                conditions:
                  description: Ready, Reconciling and Stalled, as kstatus reads them.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        enum:
                          - Ready
                          - Reconciling
                          - Stalled
                        description: Reconciling and Stalled are present only while true.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, as one word for programs.
                      message:
                        type: string
                        description: The cause, and the fix if one is needed.
                      observedGeneration:
                        type: integer
                        description: The generation that this describes.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When status last changed.
                stateNamespace:
                  description: Of the operator that wrote this. Status is current only while the Lease hookline there is renewed.
                  type: string
                replicas:
                  description: How many units exist, leaving ones included.
                  type: integer
                readyUnits:
                  description: How many of them are ready.
                  type: integer
                selector:
                  description: The pods' label selector.
                  type: string
                leader:
                  description: The leading unit.
                  type: string
                address:
                  description: The Service's cluster IP.
                  type: string
                expose:
                  type: object
                  required:
                    - type
                    - ports
                  description: How it can be reached from outside now, as its Service and Ingress say.
                  properties:
                    type:
                      type: string
                      description: LoadBalancer, NodePort or Ingress.
                    address:
                      description: The IP or name that the load balancer or ingress controller has given.
                      type: string
                    url:
                      description: An Ingress's URL, once it has an address.
                      type: string
                    ports:
                      type: array
                      description: The ports that are exposed.
                      items:
                        type: object
                        required:
                          - port
                          - protocol
                        properties:
                          port:
                            type: integer
                            description: The Service's port.
                          protocol:
                            type: string
                            description: TCP, UDP or SCTP.
                          nodePort:
                            description: The port on every node.
                            type: integer
                disruptionBudgets:
                  type: array
                  description: "The PodDisruptionBudgets that select its pods: Hookline's own, or those that it stands down for."
                  items:
                    type: string
                workload:
                  description: What the leader says of the application, or else its worst unit's.
                  type: object
                  required:
                    - state
                    - message
                  properties:
                    state:
                      type: string
                      description: active, blocked, waiting, maintenance, unknown, terminated or error.
                    message:
                      type: string
                      description: The charm's own words.
                version:
                  description: The workload's version, as the charm reports it.
                  type: string
                charm:
                  description: The charm that new pods run.
                  type: object
                  required:
                    - name
                    - sha256
                  properties:
                    name:
                      type: string
                      description: The charm's own name.
                    url:
                      description: "Juju's name for it: ch:ARCH/NAME-REVISION, or local:NAME-REVISION."
                      type: string
                    base:
                      description: The base that it runs on, such as ubuntu@24.04.
                      type: string
                    sha256:
                      type: string
                      description: The SHA-256 of its archive.
                    revision:
                      description: The Charmhub revision.
                      type: integer
                    edits:
                      description: The SHA-256 of the edits that are laid over it.
                      type: string
                    channel:
                      description: The Charmhub channel that it was resolved from.
                      type: string
                agent:
                  description: The agent that the pods run.
                  type: object
                  required:
                    - image
                    - outdated
                  properties:
                    image:
                      type: string
                      description: The Hookline image that the pods take their agent from.
                    outdated:
                      type: boolean
                      description: Not the operator's own. A new value in hookline.dev/roll rolls the pods.
                volumes:
                  description: The application's volumes.
                  type: object
                  required:
                    - total
                    - detached
                  properties:
                    total:
                      type: integer
                      description: All volumes, detached ones included.
                    detached:
                      type: integer
                      description: Those whose unit was scaled away.
                storageDecision:
                  description: "What a removal would do with them: its own or the Model's."
                  type: string
                  enum:
                    - Destroy
                    - Release
                operation:
                  type: object
                  required:
                    - kind
                    - step
                    - since
                  description: Work of several writes that is in flight. It resumes after a restart.
                  properties:
                    kind:
                      type: string
                      description: Remove, ScaleDown or RecreateStatefulSet.
                    step:
                      type: string
                      description: The step under way.
                    since:
                      type: string
                      format: date-time
                      description: When the operation began.
                drift:
                  description: "If Argo CD or Flux syncs this: the fields of its spec that were set outside Git."
                  type: array
                  items:
                    type: string
                paused:
                  description: Paused, by the field, by the annotation or with its Model.
                  type: boolean
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 52 && self.metadata.name.matches('^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$')
              message: an Application's name is at most 52 lower-case letters, digits and hyphens, starts with a letter, and has a letter in every part
