# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: units.hookline.dev
spec:
  group: hookline.dev
  scope: Namespaced
  names:
    kind: Unit
    plural: units
    singular: unit
    shortNames:
      - cunit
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
        - name: Leader
          type: boolean
          jsonPath: .status.leader
        - name: Workload
          type: string
          jsonPath: .status.workload.state
        - name: Agent
          type: string
          jsonPath: .status.agent.state
        - name: Address
          type: string
          jsonPath: .status.address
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
          description: "A Unit shows one unit of an Application, and is named like its pod. The operator writes it. The annotation hookline.dev/resolve: retry or skip resolves a failed hook, and abandon skips all that a leaving unit has left to run. hookline.dev/interrupt: retry or skip ends one that hangs."
          properties:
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
                leader:
                  description: Whether it leads its application.
                  type: boolean
                workload:
                  description: What the charm says of this unit.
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
                agent:
                  description: What Hookline says of this unit.
                  type: object
                  required:
                    - state
                    - message
                  properties:
                    state:
                      type: string
                      enum:
                        - allocating
                        - executing
                        - idle
                        - error
                        - lost
                      description: As in Juju's status.
                    message:
                      type: string
                      description: What it runs or waits for, or what failed.
                    silentSince:
                      description: Of a lost agent.
                      type: string
                      format: date-time
                running:
                  description: What it is running now. An update-status or a juju-exec command shows only after 10 s.
                  type: object
                  required:
                    - hook
                    - startedAt
                  properties:
                    hook:
                      type: string
                      description: The hook's name, `action NAME` or `juju-exec`.
                    startedAt:
                      type: string
                      format: date-time
                      description: When it started.
                    attended:
                      description: It runs on a person's terminal, as under `hookline debug-hooks`.
                      type: boolean
                edits:
                  description: Set while it runs edited code, from `hookline deploy --watch`.
                  type: object
                  properties:
                    sha256:
                      description: Of the edits.
                      type: string
                    problem:
                      description: Why it cannot take them.
                      type: string
                dying:
                  description: It is being removed.
                  type: boolean
                address:
                  description: The pod's IP.
                  type: string
                ports:
                  description: The ports that the charm has opened.
                  type: array
                  items:
                    type: string
                version:
                  description: The workload's version, as the charm reports it.
                  type: string
                history:
                  description: The latest hooks, oldest first. An update-status that changed nothing is left out.
                  type: array
                  items:
                    type: object
                    required:
                      - hook
                      - startedAt
                      - durationMs
                      - outcome
                    properties:
                      hook:
                        type: string
                        description: The hook's name, or `action NAME`.
                      relation:
                        description: The relation id.
                        type: integer
                      remoteUnit:
                        description: The remote unit.
                        type: string
                      startedAt:
                        type: string
                        format: date-time
                        description: When it started.
                      durationMs:
                        type: integer
                        description: How long it ran.
                      outcome:
                        type: string
                        enum:
                          - succeeded
                          - failed
                          - skipped
                        description: "Skipped: passed over by force, or by resolve."
                      exitCode:
                        description: Of a failed hook.
                        type: integer
                      cause:
                        description: "Why it failed, when no exit code tells: a signal, or `action-fail`."
                        type: string
