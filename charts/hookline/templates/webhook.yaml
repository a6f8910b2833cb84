# Answers Inspections, and labels what trusted charms create. The operator fills in the webhooks, which name its own CA
# and those charms' ServiceAccounts. With no such field here, neither an upgrade nor Argo CD has anything to put back.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "hookline.name" . }}
  labels:
    {{- include "hookline.labels" . | nindent 4 }}
