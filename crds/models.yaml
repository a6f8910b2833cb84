# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: models.hookline.dev
spec:
  group: hookline.dev
  scope: Cluster
  names:
    kind: Model
    plural: models
    singular: model
    shortNames:
      - cmodel
    categories:
      - charms
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Since
          type: date
          jsonPath: .status.conditions[?(@.type=="Ready")].lastTransitionTime
        - name: Applications
          type: integer
          jsonPath: .status.applications
        - name: Volumes
          type: integer
          jsonPath: .status.volumes.total
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A Model lets charms run in the namespace of the same name, which it never creates or deletes.
          properties:
            spec:
              description: The model's settings, and the limits on its tenants.
              default: {}
              type: object
              properties:
                updateStatusInterval:
                  default: 5m
                  description: How often update-status fires, give or take a fifth.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s')
                      message: must be at least 1s
                retryHooks:
                  default: true
                  description: Retry a failed hook by itself, after 5 s doubling to 5 min.
                  type: boolean
                paused:
                  description: No hooks, repairs or leader changes in this model until it is unset.
                  type: boolean
                allowTrust:
                  default: None
                  description: The most trust that an Application here may ask for.
                  type: string
                  enum:
                    - None
                    - Namespace
                    - Cluster
                allowClusterRoles:
                  description: The ClusterRoles that an Application here may ask for.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                allowExpose:
                  description: How an Application here may be exposed. By default by a Service, and unless allowTrust is None by an Ingress.
                  type: array
                  items:
                    type: string
                    enum:
                      - LoadBalancer
                      - NodePort
                      - Ingress
                allowIngressHosts:
                  description: The hosts that it may ask for, as NAME or *.DOMAIN for all below that. By default any.
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$
                allowVolumeTypes:
                  description: What spec.pod.volumes may use here, of the types that reach beyond the namespace. By default none.
                  type: array
                  items:
                    type: string
                    enum:
                      - csi
                      - ephemeral
                      - hostPath
                      - image
                      - nfs
                      - serviceAccountToken
                allowPrivileged:
                  description: Whether spec.pod may make a container privileged, or add capabilities beyond Pod Security's baseline.
                  type: boolean
                allowClaims:
                  description: The PersistentVolumeClaims that spec.pod.volumes may mount here. By default none.
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                allowServiceAccountAnnotations:
                  description: "What spec.serviceAccount may set here: KEY or KEY=VALUE, where a final * is any text. By default none."
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 1024
                allowVolumesFrom:
                  description: "Other models, or earlier ones of this name, whose released volumes may be imported here: NAME or NAME@UUID."
                  type: array
                  items:
                    type: string
                    pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?(@[0-9a-f-]{36})?$
                networkPolicy:
                  description: A NetworkPolicy for each Application's pods.
                  type: object
                  required:
                    - enabled
                  properties:
                    enabled:
                      type: boolean
                      description: Admit only this namespace, related applications, and anybody on exposed ports.
                    allowFrom:
                      description: "As in a NetworkPolicy's from: who else may connect, on any port."
                      type: array
                      items:
                        type: object
                        properties:
                          namespaceSelector:
                            description: A label selector.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          podSelector:
                            description: A label selector.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          ipBlock:
                            description: A cidr, and those in it to except.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                    except:
                      description: The Applications that get none.
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                removal:
                  description: How to remove this model, and the defaults for all in it.
                  type: object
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
                uuid:
                  description: What charms see as JUJU_MODEL_UUID.
                  type: string
                operational:
                  description: The Model has no fault of its own, whatever the state of what is in it. Argo CD goes by this.
                  type: boolean
                drift:
                  description: "If Argo CD or Flux syncs this: the fields of its spec that were set outside Git."
                  type: array
                  items:
                    type: string
                applications:
                  description: How many Applications are in the model.
                  type: integer
                volumes:
                  description: The volumes of the model's Applications.
                  type: object
                  required:
                    - total
                    - detached
                    - undecided
                  properties:
                    total:
                      type: integer
                      description: All volumes, detached ones included.
                    detached:
                      type: integer
                      description: Those whose unit was scaled away.
                    undecided:
                      type: integer
                      description: Those whose Application does not set removal.storage itself.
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
                paused:
                  description: Paused, by the field or by the annotation.
                  type: boolean
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z0-9]([a-z0-9-]*[a-z0-9])?$')
              message: a Model's name must be that of a namespace
