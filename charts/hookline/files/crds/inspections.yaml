# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inspections.hookline.dev
spec:
  group: hookline.dev
  scope: Namespaced
  names:
    kind: Inspection
    plural: inspections
    singular: inspection
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: An Inspection asks the operator about its namespace's model, for the hookline command. It can be created only as a dry run.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - of
              description: What to tell of the model.
              properties:
                of:
                  type: string
                  enum:
                    - Model
                    - Outline
                    - Values
                  description: The Model; with it, the ledgers without any secret or databag value; or those values too.
                digest:
                  description: "With Values: give only the text of the large value of this digest."
                  type: string
                  maxLength: 64
                token:
                  description: "With Values: a token of the namespace's default ServiceAccount, for the audience hookline.dev/inspection."
                  type: string
                  maxLength: 16384
            answer:
              type: string
              description: The answer, as JSON. Its shape may change in any release.
