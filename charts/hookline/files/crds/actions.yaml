# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: actions.hookline.dev
spec:
  group: hookline.dev
  scope: Namespaced
  names:
    kind: Action
    plural: actions
    singular: action
    shortNames:
      - caction
    categories:
      - charms
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Action
          type: string
          jsonPath: .spec.name
        - name: Unit
          type: string
          jsonPath: .spec.unit
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: An Action runs one of a charm's actions once, like a Job. Deleting it cancels it.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - unit
                - name
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: "an Action's spec is immutable: create another"
              description: What to run, and where.
              properties:
                unit:
                  type: string
                  maxLength: 64
                  pattern: ^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*\/(leader|0|[1-9][0-9]*)$
                  description: APPLICATION/N, or APPLICATION/leader.
                name:
                  type: string
                  maxLength: 128
                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                  description: One of the charm's actions.
                params:
                  description: Checked against the charm's schema.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                paramsFrom:
                  description: Parameters whose values come from Secrets.
                  type: object
                  maxProperties: 256
                  additionalProperties:
                    type: object
                    required:
                      - secretName
                    x-kubernetes-validations:
                      - rule: "!(has(self.key) && has(self.uri) && self.uri)"
                        message: set key or uri, not both
                    properties:
                      secretName:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        description: 'A Secret in this namespace, labelled hookline.dev/readable: "true".'
                      key:
                        description: By default the parameter's name.
                        type: string
                      uri:
                        description: Give the Secret's URI instead, and grant it until the action has finished.
                        type: boolean
                timeout:
                  description: Kill it after running this long. By default there is no limit.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$
                ttlSecondsAfterFinished:
                  description: Delete it, with its results, this long after.
                  type: integer
                  minimum: 0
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
                phase:
                  description: How far it has come.
                  type: string
                  enum:
                    - Pending
                    - Running
                    - Succeeded
                    - Failed
                unit:
                  description: The unit that it runs on.
                  type: string
                startedAt:
                  description: When it was handed to the unit.
                  type: string
                  format: date-time
                finishedAt:
                  description: When it ended.
                  type: string
                  format: date-time
                log:
                  description: The latest lines from action-log.
                  type: array
                  items:
                    type: object
                    required:
                      - at
                      - message
                    properties:
                      at:
                        type: string
                        format: date-time
                        description: When.
                      message:
                        type: string
                        description: The charm's own words.
                resultsSecret:
                  description: The Secret with each result under its dotted key, and results.json.
                  type: string
