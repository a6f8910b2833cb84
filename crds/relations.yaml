# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: relations.hookline.dev
spec:
  group: hookline.dev
  scope: Namespaced
  names:
    kind: Relation
    plural: relations
    singular: relation
    shortNames:
      - crel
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
        - name: Id
          type: integer
          jsonPath: .status.id
        - name: Endpoints
          type: string
          jsonPath: .spec.endpoints
        - name: Interface
          type: string
          jsonPath: .status.interface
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
          description: A Relation joins an endpoint of one Application to an endpoint of another. Peer relations need none.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - endpoints
              x-kubernetes-validations:
                - rule: "size(self.endpoints) == (has(self.external) ? 1 : 2)"
                  message: give two endpoints, or one endpoint and external
              description: What to relate.
              properties:
                endpoints:
                  minItems: 1
                  maxItems: 2
                  type: array
                  description: Each is [MODEL/]APPLICATION[:ENDPOINT]. Endpoints are inferred when only one pair fits.
                  items:
                    type: string
                    maxLength: 256
                    pattern: ^([a-z0-9]([a-z0-9-]*[a-z0-9])?\/)?[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*(:[a-z][a-z0-9]*([_-][a-z0-9]+)*)?$
                external:
                  description: "In place of a second endpoint: an application with no units."
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      maxLength: 52
                      pattern: ^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: external.name is immutable
                      description: The name of the application that the charm sees.
                    data:
                      description: That application's databag.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        type: string
                        maxLength: 16384
                    secretName:
                      description: A Secret to create, and to keep filled with the charm's answers.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                removal:
                  description: How to remove this. Unset fields are inherited.
                  type: object
                  properties:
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
                id:
                  description: "The relation id that charms see: unique in the model, and never reused."
                  type: integer
                endpoints:
                  description: The endpoints, as inferred.
                  maxItems: 2
                  type: array
                  items:
                    type: string
                    maxLength: 512
                interface:
                  description: The interface that both ends speak.
                  type: string
                drift:
                  description: "If Argo CD or Flux syncs this: the fields of its spec that were set outside Git."
                  type: array
                  items:
                    type: string
                paused:
                  description: Its Model or one of its Applications is paused.
                  type: boolean
          x-kubernetes-validations:
            - rule: self.spec.endpoints == oldSelf.spec.endpoints || !has(oldSelf.status) || !has(oldSelf.status.endpoints) || (self.spec.endpoints.all(text, oldSelf.status.endpoints.exists(end, text == end || end.startsWith(text + ':'))) && oldSelf.status.endpoints.all(end, self.spec.endpoints.exists(text, text == end || end.startsWith(text + ':'))))
              fieldPath: .spec.endpoints
              message: "an established relation keeps its endpoints, though they may be spelt out: give the new Relation another name"
